import gzip
import json

import pytest

from thenwhat.errors import InputError
from thenwhat.srl.gold_events import read_timeset, read_uds


def test_uds_labels_are_found_by_sentence_id(tmp_path):
    (folder := tmp_path / "uds-time").mkdir()
    treebank = "# sent_id = ewt-dev-7\n# document_id = a\n1\tAl\t_\n2\tleft\t_\n\n"
    labels = {
        "ewt-dev-7": {"ewt-dev-7-semantics-pred-2": {"factuality": {"factual": {"value": 1}}}}
    }
    (folder / "ewt-dev.conllu.gz").write_bytes(gzip.compress(treebank.encode()))
    (folder / "factuality.json.gz").write_bytes(
        gzip.compress(json.dumps({"data": labels}).encode())
    )
    [gold] = read_uds(tmp_path, "dev")
    assert (gold.text, gold.labels) == ("Al left", {(3, 7): True})


def test_timeset_keeps_unlinked_events_and_whole_triggers_and_refuses_a_cycle(tmp_path):
    (folder := tmp_path / "timeset/brat/dev").mkdir(parents=True)
    (folder / "a.txt").write_text("Al woke, gave it up, left and sang.")
    spans = ["3 7\twoke", "9 13;17 19\tgave up", "21 25\tleft", "30 34\tsang"]
    lines = [f"T{i}\tevent {span}\nE{i}\tevent:T{i}" for i, span in enumerate(spans, start=1)]
    lines += ["R1\tAFTER Arg1:E1 Arg2:E2", "R2\tAFTER Arg1:E2 Arg2:E3"]
    (folder / "a.ann").write_text("\n".join(lines))
    [gold] = read_timeset(tmp_path, "dev")
    woke, gave_up, left, _ = gold.labels
    assert gave_up == (9, 19)
    assert gold.ordered_pairs == {(woke, gave_up), (gave_up, left), (woke, left)}

    (folder / "a.ann").write_text("\n".join([*lines, "R3\tAFTER Arg1:E3 Arg2:E1"]))
    with pytest.raises(InputError, match="cycle"):
        read_timeset(tmp_path, "dev")
    with pytest.raises(InputError, match=r"has no test/\*\.ann"):
        read_timeset(tmp_path, "test")
