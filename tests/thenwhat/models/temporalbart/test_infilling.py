import copy

import pytest
import torch
from transformers import AutoTokenizer

from tests.helpers import stock_logits
from thenwhat import Event, InputError
from thenwhat.models.generation import infilling
from thenwhat.models.temporalbart.loading import load_bart
from thenwhat.models.temporalbart.model import LoadedBart, TemporalBart
from thenwhat.models.temporalbart.network import Bart
from thenwhat.models.temporalbart.tokenization import TemporalBartTokenizer
from thenwhat.protocols import Gap, Sampling

EVENTS = [Event(text.split()[1], text) for text in ("Al ate it", "Bo ran", "Cy hid a pen")]
GAPS = [Gap(EVENTS, 0), Gap(EVENTS[:1], 1), Gap(EVENTS, 2)]


def fill(loaded, gaps, sampling):
    return TemporalBart(loaded, "beam", 4).fill(gaps, sampling)


@pytest.fixture(scope="module")
def loaded(tiny_model):
    return load_bart(tiny_model, indexed=True)


@pytest.fixture(scope="module")
def samples(loaded):
    return fill(loaded, GAPS, Sampling(samples=3))


def test_an_untrained_model_writes_plain_and_varied_text(samples):
    texts = [text for own in samples for text in own]
    assert len({*texts}) == 9
    for text in texts:
        assert text.isprintable() and any(map(str.isalnum, text)) and "<" not in text
        assert text == text.strip() and len(text) <= 64  # a token is a letter here


def test_an_answer_depends_on_its_gap_and_seed_alone(loaded, samples, monkeypatch):
    torch.manual_seed(123)
    monkeypatch.setattr(infilling, "_SAMPLES_PER_STEP", 3)
    assert fill(loaded, [GAPS[2], GAPS[0]], Sampling(2)) == [samples[2][:2], samples[0][:2]]
    assert fill(loaded, GAPS[:1], Sampling(seed=1))[0][0] not in samples[0]
    assert fill(loaded, [], Sampling()) == []


@pytest.mark.slow
@pytest.mark.parametrize(("indexed", "tags"), [(True, ["0", "1"]), (False, ["", ""])])
def test_it_writes_what_the_model_has_learnt_unless_that_is_banned(
    tiny_model, loaded, indexed, tags
):
    """The model is taught by transformers' own forward pass, on the paper's format."""
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    bart = copy.deepcopy(loaded.bart.in_transformers)
    first, second = (f"<EVENT{tag}>" for tag in tags)
    source = tokenizer(f"{first} Al ate {second} Bo ran")["input_ids"]
    output = f"{first} ate <ARGS> Al ate <EVENT> hid <ARGS> Cy hid {second}"
    target = [tokenizer.eos_token_id, *tokenizer(output)["input_ids"]]
    optimizer = torch.optim.Adam(bart.parameters(), 1e-2)
    for _ in range(40):
        logits = stock_logits(bart, source, target)
        torch.nn.functional.cross_entropy(logits, torch.tensor(target[1:])).backward()
        optimizer.step()
        optimizer.zero_grad()

    network = Bart(loaded.bart.config, bart.state_dict())
    taught = LoadedBart(network, TemporalBartTokenizer(tokenizer.backend_tokenizer, indexed, 1024))
    # Only the text of an event after the gap is read, so its predicate changes just the bans.
    gaps = [Gap([Event("ate", "Al ate"), Event(verb, "Bo ran")], 1) for verb in ("ran", "Hiding")]
    [learnt], [other] = fill(taught, gaps, Sampling(top_p=0.3))
    assert learnt == "Cy hid"
    assert "hid" not in other.split()


def test_a_pass_that_only_goes_back_gives_the_states_that_it_had(loaded):
    with torch.inference_mode():
        [tree] = loaded.bart.prefill([[0, 9, 2]])
        tree.add([2, 0, 7, 8])
        loaded.bart.decode_step([tree])
        before = tree.states[:2]
        tree.add([2, 0])
        loaded.bart.decode_step([tree])
    assert torch.equal(tree.states, before)


@pytest.mark.parametrize(
    ("gap", "cause"),
    [
        (Gap(EVENTS[:1] * 31, 0), "at most 30"),
        (Gap([Event("ran", "far " * 400)], 0), "this model reads 1024"),
        (Gap([Event("ran", "far " * 240)], 1), "and a new one may take"),
    ],
)
def test_what_cannot_be_filled_is_refused_by_name(loaded, gap, cause):
    with pytest.raises(InputError, match=cause):
        fill(loaded, [gap], Sampling())
