import shutil
from itertools import permutations

import pytest
import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

from thenwhat import Event, InputError
from thenwhat.models.gpt2 import model as gpt2
from thenwhat.protocols import Gap, Infiller, Inserter, Orderer, Sampling

TEXTS = ["Al ate it", "Bo ran", "Al hid a pen", "I sat"]
EVENTS = [Event(text.split()[1], text) for text in TEXTS]
END = "<|endoftext|>"


@pytest.fixture(scope="module")
def folder(tiny_gpt2):
    return tiny_gpt2


@pytest.fixture(scope="module")
def models(folder):
    return {suffix_first: gpt2.load(folder, suffix_first) for suffix_first in (False, True)}


@pytest.fixture(scope="module")
def naive(folder):
    """The log-probability of a text, by transformers' own forward pass."""
    model, tokenizer = (
        GPT2LMHeadModel.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )

    @torch.no_grad()
    def score(text, **options):
        ids = [256, *tokenizer(text, **options)["input_ids"]]
        rows = model(torch.tensor([ids])).logits[0].double().log_softmax(dim=1)
        return sum(row[token].item() for row, token in zip(rows, ids[1:], strict=False))

    return score


def told(texts):
    return "".join(f" {text}." for text in texts)


def test_only_the_plain_one_orders(models):
    assert all(
        isinstance(item, Inserter) and isinstance(item, Infiller) for item in models.values()
    )
    assert [isinstance(models[suffix_first], Orderer) for suffix_first in (False, True)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("tokens_per_pass", [5, 60, 1000])
@pytest.mark.parametrize("suffix_first", [False, True])
def test_places_score_as_they_do_one_by_one(
    models, naive, suffix_first, tokens_per_pass, monkeypatch
):
    monkeypatch.setattr(gpt2, "_NEW_TOKENS_PER_STEP", tokens_per_pass)
    asked = [([0, 1, 2], 3), ([0, 2], 1), ([0, 1], 2), ([0], 0), ([], 1)]
    batch = [([EVENTS[i] for i in seen], EVENTS[new]) for seen, new in asked]
    for (events, new), scores in zip(batch, models[suffix_first].place_scores(batch), strict=True):
        expected = []
        for place in range(len(events) + 1):
            before = told(event.text for event in events[:place])
            after = told(event.text for event in events[place:])
            if suffix_first:
                prompt = f"{after} <SEP>{before}"
                expected.append(naive(prompt + told([new.text])) - naive(prompt))
            else:
                expected.append(naive(before + told([new.text]) + after))
        assert scores == pytest.approx(expected, abs=1e-4)


def test_text_that_looks_like_the_special_token_stays_text(models, naive):
    [[score]] = models[False].place_scores([([], Event("said", f"Al said {END}"))])
    assert score == pytest.approx(naive(f" Al said {END}.", split_special_tokens=True), abs=1e-4)


def test_the_order_is_the_likeliest_permutation(models, naive):
    best = max(permutations(range(4)), key=lambda order: naive(told(TEXTS[i] for i in order)))
    batch = [EVENTS, [], [f"{text}." for text in TEXTS], TEXTS[:1], TEXTS[:1] * 2]
    orders = [item.order for item in models[False].order_many(batch)]
    assert orders == [[*best], [], [*best], [0], [0, 1]]


@pytest.mark.parametrize(
    ("suffix_first", "prompt"), [(False, " Al ate it."), (True, " Bo ran. <SEP> Al ate it.")]
)
def test_it_writes_what_it_has_learnt_up_to_the_first_full_stop(
    folder, tmp_path, suffix_first, prompt
):
    model, tokenizer = (
        GPT2LMHeadModel.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    ids = torch.tensor([tokenizer(f"{END}{prompt} Cy hid. Di sat.")["input_ids"]])
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(40):
        torch.nn.functional.cross_entropy(model(ids).logits[0, :-1], ids[0, 1:]).backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(shutil.copytree(folder, tmp_path / "taught"))

    gaps = [Gap([EVENTS[0], Event(verb, "Bo ran")], 1) for verb in ("ran", "hides")]
    [learnt], [other] = gpt2.load(tmp_path / "taught", suffix_first).fill(gaps, Sampling(top_p=0.3))
    assert learnt == "Cy hid"
    assert other.startswith("Cy ") and "hid" not in other.split()


def test_a_sample_does_not_depend_on_the_batch(models):
    gaps = [Gap(EVENTS, 0), Gap(EVENTS[:2], 2)]
    together = models[True].fill(gaps, Sampling(samples=2, seed=7))
    assert models[True].fill(gaps[1:], Sampling(seed=7)) == [together[1][:1]]
    assert len({text for own in together for text in own if text and "." not in text}) == 4


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ("Al ran", "not one string"),
        (["Al ran", " ."], "Event 2 is empty"),
        (["Al ran", 3], "Event 2 is int"),
        (["Al ran"] * 6, "at most 5 events, and got 6"),
        (["Al ran", "far " * 40], "this model reads 160"),
    ],
)
def test_what_cannot_be_ordered_is_refused_by_name(models, events, cause):
    with pytest.raises(InputError, match=cause):
        models[False].order(events)


def test_a_new_event_must_fit(models):
    with pytest.raises(InputError, match="and a new one may take"):
        models[False].fill([Gap([Event("ran", "far " * 30)], 1)], Sampling())


@pytest.mark.parametrize("lost", ["model.safetensors", "config.json", "vocab.json"])
def test_a_folder_that_lacks_a_file_is_refused(folder, tmp_path, lost):
    copy = shutil.copytree(folder, tmp_path / "copy", ignore=lambda *_: [lost])
    with pytest.raises(InputError, match="damaged or incomplete"):
        gpt2.load(copy, suffix_first=False)


def test_another_kind_of_model_is_refused(tiny_bart):
    with pytest.raises(InputError, match="holds a bart, not a GPT-2"):
        gpt2.load(tiny_bart, suffix_first=False)
