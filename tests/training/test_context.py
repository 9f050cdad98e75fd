import gzip
import json

import pytest

from thenwhat.errors import InputError
from thenwhat.timelines.context.model import load_context_model
from thenwhat.timelines.context.score import score
from thenwhat.timelines.context.uds_time import read_uds_time
from training.context import main

# Each has its two events at these word numbers, and the time at which each of them starts.
SENTENCES = [
    ("We ate and then slept", (2, 5), (0, 50)),
    ("She fell because he pushed her", (2, 5), (60, 10)),
    ("They packed and left", (2, 4), (5, 70)),
    ("He cried since we had gone", (2, 6), (40, 0)),
    ("I sang and she danced", (2, 5), (20, 20)),
]


@pytest.fixture
def data(tmp_path):
    folder, relations = tmp_path / "data" / "uds-time", {}
    folder.mkdir(parents=True)
    for split in ("train", "dev"):
        blocks = []
        for number, (sentence, events, starts) in enumerate(SENTENCES, 1):
            rows = (f"{i}\t{word}\t_\n" for i, word in enumerate(sentence.split(), 1))
            blocks.append(f"# sent_id = ewt-{split}-{number}\n{''.join(rows)}\n")
            key = "%%".join(f"ewt-{split}-{number}-document-pred-{i}" for i in events)
            sliders = {f"rel-start{i}": {"value": {"a": x}} for i, x in enumerate(starts, 1)}
            relations[key] = {"time": sliders}
        (folder / f"ewt-{split}.conllu.gz").write_bytes(gzip.compress("".join(blocks).encode()))
    labels = json.dumps({"data": {"document": relations}})
    (folder / "time-relations.json.gz").write_bytes(gzip.compress(labels.encode()))
    return folder.parent


def test_uds_time_is_read_by_which_event_starts_first(data):
    sentences, judgements = read_uds_time(data / "uds-time", "dev")
    assert [judgement.label for judgement in judgements] == [1, 0, 1, 0, 0.5]
    assert [sentences[i][j] for i, j in judgements[1][:2]] == ["fell", "pushed"]


def test_the_command_trains_a_model_that_loads_and_has_learnt(data, tmp_path, capsys):
    story = tmp_path / "story.txt"
    story.write_text("Ines locked the shop after she counted the money. She walked home.")
    main(data, tmp_path / "work", tmp_path / "model", text=[str(story)], steps=20)
    assert "5 pairs of UDS-Time, and 1 that the rules labelled" in capsys.readouterr().out
    scores = score(
        load_context_model(tmp_path / "model"), [read_uds_time(data / "uds-time", "dev")]
    )
    assert (scores["pairs"], scores["text_order"], scores["model"]) == (4, 50, 100)
    assert scores["reversals_above"][0.9] == {"pairs": 2, "right": 2}


def test_missing_data_is_named(tmp_path):
    with pytest.raises(InputError, match=r"ewt-train\.conllu\.gz is not in"):
        main(tmp_path, tmp_path / "work", tmp_path / "model")
