import re

import pytest

from flows.config import resolve
from flows.presets import PRESETS
from tests.helpers import ROOT
from thenwhat.errors import InputError


def test_the_paper_preset_is_appendix_c():
    config = resolve("paper")
    train, sample = config.train, config.sample
    assert (train.base, train.steps, train.batch_size) == ("facebook/bart-large", 20_000, 64)
    assert (train.learning_rate, train.warmup_steps, train.order_weight) == (1e-5, 500, 1)
    assert (sample.chains, sample.shuffles, sample.deletion) == (100_000, 2, 0.15)
    assert (train.validate_every, train.decay_steps) == (2000, 50 * 2000)
    assert (config.evaluate.decoding, config.evaluate.beams) == ("generate", 4)


def test_a_switch_is_set_from_a_file_or_the_command_line(tmp_path):
    (tmp_path / "a.yaml").write_text("train:\n  offload_optimizer: true\n")
    train = resolve("cpu", tmp_path / "a.yaml", ["train.checkpoint_activations=true"]).train
    assert train.offload_optimizer and train.checkpoint_activations
    assert train.identity() == resolve("cpu").train.identity()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "train:\n  steps: 7\n  seed: 1\n  learning_rate: 2e-5\n"),
        ("a.toml", "[train]\nsteps = 7\nseed = 1\nlearning_rate = 2e-5\n"),
        ("a.json", '{\n\t"train.steps": 7,\n\t"train": {"seed": 1, "learning_rate": 2e-5}\n}'),
    ],
)
def test_a_setting_beats_a_file_which_beats_the_preset(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-16")
    config = resolve("demo", tmp_path / name, ["train.seed=2", "models=temporalbart"])
    assert (config.train.steps, config.train.seed, config.train.learning_rate) == (7, 2, 2e-5)
    assert (config.train.batch_size, config.models) == (8, ("temporalbart",))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.stpes=3", "no config key train.stpes: did you mean train.steps?"),
        ("seed=3", "did you mean sample.seed or train.seed?"),
        ("train.steps=0", "train.steps cannot be '0'"),
        ("train.learning_rate=inf", "train.learning_rate cannot be 'inf'"),
        ("models=gpt", "temporalbart, temporalbart-indexed"),
        ("train.steps", "key=value"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=re.escape(message)):
        resolve("cpu", settings=[setting])


def test_an_empty_section_is_fine_but_true_is_no_number(tmp_path):
    (tmp_path / "a.yaml").write_text("sample:\ntrain:\n  steps: true\n")
    with pytest.raises(InputError, match="steps cannot be True"):
        resolve("cpu", tmp_path / "a.yaml")


def test_the_manual_gives_every_key_its_value_in_every_preset():
    keys, _, presets = (ROOT / "docs/config.md").read_text().partition("## Other presets")
    documented = {"cpu": dict(re.findall(r"^\| `([\w.]+)` \| (.*?) \|", keys, re.MULTILINE))}
    for preset, base, changes in re.findall(r"\n\| `(.*?)` \|.*\| `(.*?)` with (.*)", presets):
        documented[preset] = documented[base] | dict(re.findall("`(.*?)=(.*?)`", changes))
    assert documented.keys() == PRESETS.keys()
    for preset, values in documented.items():
        assert values.keys() == resolve(preset).by_key().keys()
        settings = [f"{key}={value}" for key, value in values.items()]
        assert resolve(preset, settings=settings) == resolve(preset)


def aliased(first, doubled):
    lines = (f"k{n}: &k{n} {doubled.replace('@', f'*k{n - 1}')}" for n in range(1, 60))
    return "\n".join([f"k0: &k0 {first}", *lines])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", "[" * 100_000),
        ("a.json", '{"models": ' + "[" * 900 + "]" * 900 + "}"),
        ("a.yaml", "models: " + "[" * 100_000),
        ("a.yaml", "a: &a {b: *a, c: *a}"),
        ("a.yaml", aliased("{a: 1}", "{a: @, b: @}")),
        ("a.toml", "models = " + "[" * 100_000),
        ("a.toml", "a." * 100_000 + "a = 1"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_nests_without_end_is_refused_in_a_line(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"nested too deeply\.$|over 10,000 keys\.$"):
        resolve("cpu", tmp_path / name)


@pytest.mark.parametrize(
    "setting", ["train.steps=" + "[" * 100_000, "a." * 50_000 + "=1"], ids=["value", "key"]
)
def test_a_huge_setting_is_refused_in_a_line(setting):
    with pytest.raises(InputError, match=r"^.{20,400}$"):
        resolve("cpu", settings=[setting])
