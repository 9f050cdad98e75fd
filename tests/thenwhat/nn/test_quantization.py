import numpy as np
import pytest

from thenwhat.nn.quantization import dequantize, quantize_int8


@pytest.mark.parametrize("seed", range(5))
def test_a_row_comes_back_within_half_a_step_and_a_vector_whole(seed):
    rng = np.random.default_rng(seed)
    sizes = np.float32([[0], [1e-6], [1], [1e4]])
    weights = {
        "matrix": rng.standard_normal((9, 4), np.float32).T * sizes,
        "vector": rng.standard_normal(7, np.float32),
    }
    stored = quantize_int8(weights)
    back = dequantize(stored)
    assert (stored["matrix"].dtype, back["matrix"].dtype) == (np.int8, np.float32)
    assert back.keys() == weights.keys()
    assert np.array_equal(back["vector"], weights["vector"])
    steps = np.abs(weights["matrix"]).max(axis=1, keepdims=True) / 127
    assert (np.abs(back["matrix"] - weights["matrix"]) <= 0.501 * steps).all()
