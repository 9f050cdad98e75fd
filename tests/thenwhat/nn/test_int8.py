"""The int8 layers against fp32. Without the fast kernel, torch computes the same integers."""

import pytest
import torch
from torch.nn.functional import gelu, linear

from thenwhat.nn import int8
from thenwhat.nn.int8 import AsymmetricInt8Linear, SmoothedInt8Linear, has_fast_int8

WIDTH = 256
LAYERS = pytest.mark.parametrize("kind", [SmoothedInt8Linear, AsymmetricInt8Linear])


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


WEIGHTS = [normal(48, WIDTH, seed=1), normal(16, WIDTH, seed=2)]
BIASES = [normal(48, seed=3), normal(16, seed=4)]


def calibrated(kind, sample):
    layer = kind(WEIGHTS, BIASES)
    layer(sample.clone())
    return layer


def largest_row_error(layer, inputs):
    exact = linear(inputs, torch.cat(WEIGHTS), torch.cat(BIASES))
    return ((layer(inputs.clone()) - exact).norm(dim=1) / exact.norm(dim=1)).max().item()


@LAYERS
def test_rows_far_larger_than_any_seen_are_not_clipped(kind, monkeypatch):
    monkeypatch.setattr(int8, "_WEIGHTS_PER_CHUNK", 10 * WIDTH)
    inputs = normal(5, WIDTH) * torch.tensor([[1e-3], [1], [30], [1e3], [1e6]])
    assert largest_row_error(calibrated(kind, normal(40, WIDTH, seed=5)), inputs) < 0.02


def test_a_wide_feature_does_not_drown_the_rest():
    inputs, sample = normal(20, WIDTH), normal(40, WIDTH, seed=5)
    inputs[:, 7] = 100
    unsmoothed = largest_row_error(calibrated(SmoothedInt8Linear, sample), inputs)
    sample[:, 7] = 100
    assert largest_row_error(calibrated(SmoothedInt8Linear, sample), inputs) < unsmoothed / 2


def test_activations_and_rows_of_one_sign_keep_their_values():
    rows = normal(200, WIDTH)
    inputs = torch.cat([gelu(rows), rows.abs() + 1, -rows.abs() - 1])
    assert largest_row_error(AsymmetricInt8Linear(WEIGHTS, BIASES), inputs) < 0.02


@LAYERS
def test_zeros_give_the_bias(kind):
    zeros = torch.zeros(2, WIDTH)
    assert torch.equal(calibrated(kind, zeros)(zeros)[0], torch.cat(BIASES))


@LAYERS
def test_a_row_does_not_depend_on_its_batch(kind):
    layer, inputs = calibrated(kind, normal(40, WIDTH, seed=5)), normal(70, WIDTH)
    inputs[3] *= 1000
    alone = [layer(row.clone()) for row in inputs.split(1)]
    assert torch.equal(layer(inputs), torch.cat(alone))
    assert layer(inputs[:0]).shape == (0, 64)


@pytest.mark.parametrize(
    ("device", "capabilities", "expected"),
    [
        ("cpu", {"avx512_vnni": True}, True),
        ("cuda", {"avx512_vnni": True}, False),
        ("cpu", {"avx512_vnni": False, "avx2": True}, False),
        ("cpu", {"neon": True}, False),
    ],
)
def test_int8_is_fast_only_on_a_cpu_with_vnni(device, capabilities, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert has_fast_int8(torch.device(device)) == expected
