import collections
import os
import pickle

import pytest

from tests.corpus_files import read, ready_chain

DAY = ["Al woke", "Al ate eggs", "Al left"]


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickled_chain_is_put_in_its_gold_order(tmp_path, protocol):
    record = ready_chain(DAY, (2, 0, 1), _id="novel7_#3_neg")
    [document] = read(tmp_path, "a.pkl", pickle.dumps([record], protocol))
    assert [(event.predicate, event.text) for event in document.chain] == [
        ("woke", "Al woke"),
        ("ate", "Al ate eggs"),
        ("left", "Al left"),
    ]
    assert document.name == "novel7"


def test_an_event_of_spans_is_worded_as_our_own_are(tmp_path):
    record = ready_chain(DAY[:2], [0, 1])
    record["varg_seq"][1] = {
        "V_toks": ["open"],
        "V_span": [3, 3],
        "ARGS_toks": [["Bo", "'s", "door"], ["Al"], ["n't"]],
        "ARGS_span": [(4, 6), (0, 0), (2, 2)],
        "ARGS_type": ["ARG1", "ARG0", "ARGM-NEG"],
        "sent_toks": ["Al", "did", "n't", "open", "Bo", "'s", "door", "."],
    }
    [document] = read(tmp_path, "a.pkl", pickle.dumps([record]))
    assert document.chain[1].text == "Al not open Bo's door"
    assert document.text == "Al woke Al didn't open Bo's door."


def test_a_bad_chain_costs_only_itself(tmp_path):
    records = [7, {"varg_seq": []}, ready_chain(DAY, [0, 0, 1]), ready_chain(DAY, [0]), loop := []]
    loop.append(loop)
    *problems, good = read(tmp_path, "a.pkl", pickle.dumps([*records, ready_chain(DAY, [1, 0])]))
    assert [problem.place for problem in problems] == [f"record {n}" for n in range(1, 6)]
    assert len(good.chain) == 2


def test_a_pickle_that_names_anything_is_refused_and_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for named in (MakesAFolder(), collections.OrderedDict(), len):
        [problem] = read(tmp_path, "a.pkl", pickle.dumps([ready_chain(DAY, [0, 1]), named]))
        assert (problem.reason, "only plain data" in problem.detail) == ("refused pickle", True)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps([DAY])[:-5], "corrupt"),
        (pickle.dumps({"woke": 3}), "holds a dict"),
        (b"\x80\x04]r\xff\xff\xff\x7f.", "too much memory"),
    ],
)
def test_a_pickle_that_does_not_load_says_why(tmp_path, content, cause):
    [problem] = read(tmp_path, "a.pkl", content)
    assert cause in problem.detail
