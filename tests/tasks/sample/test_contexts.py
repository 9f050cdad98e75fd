"""From `data chains` to the examples that a ranker trains on."""

import json

from typer.testing import CliRunner

from flows.cli import app
from flows.cli.terminal import terminal
from storage import artifacts, schemas
from storage.artifacts import ArtifactKey
from storage.records import Output
from storage.shard_cache import ShardCache
from tasks.config import IngestConfig, SampleConfig
from tasks.ingest.sources import list_corpus
from tasks.ingest.stage import read_corpus
from tasks.sample.stage import draw_examples
from tests.helpers import json_lines, plain_events, publish
from tests.rankers import story_of, write_article, write_story_cloze
from thenwhat.examples import shown_input
from training.data import Streamed


def chains_of(data, *arguments):
    terminal.write_to(None, None)
    done = CliRunner().invoke(app, ["data", "chains", *arguments, f"--data={data}"])
    assert done.exit_code == 0, done.output
    return json_lines(done.stdout)


def sampled(store, file, lines, excluded=""):
    file.write_text("\n".join(map(json.dumps, lines)))
    by_digest = {item.digest(store): item for item in list_corpus([str(file)], store).sources}
    read = read_corpus(
        ShardCache(store, ArtifactKey("ingest", 1)), by_digest, IngestConfig(), lambda _: None
    )
    chains = Output(files={"chains": read.files["ready_chains"]})
    stories = [{"benchmark": "caters", "doc_id": "one", "text": excluded}]
    inputs = {
        "documents": artifacts.publish(store, ArtifactKey("ingest", 1), read, 0),
        "chains": artifacts.publish(store, ArtifactKey("chain", 1), chains, 0),
        "stories": publish(store, "stories", stories, schemas.STORIES),
    }
    return draw_examples(store, inputs, SampleConfig(deletion=0))


def test_each_example_keeps_its_own_background_and_a_test_story_stays_out(store, tmp_path):
    write_story_cloze(tmp_path / "storycloze", ["Al", "Bo", "Cy"], ["Di"])
    assert len(chains_of(tmp_path, "storycloze", "--events=3")) == 3
    lines = chains_of(tmp_path, "storycloze")
    lines += [{"events": plain_events("Ed woke", "Ed ate"), "context": 7}]
    output = sampled(store, tmp_path / "chains.jsonl", lines, " ".join(story_of("Cy")))
    assert output.drops["chain of an evaluation story"] == 4
    assert (output.details["data_sets"], output.details["sizes"]) == (["storycloze"], [2, 3, 4, 5])
    data = Streamed(
        store, output.files["train"], output.files["held-out"] + output.files["validation"]
    )
    examples = [*next(data.batches(output.rows("train"), 0, 0))]
    examples += (example for part in data.validation() for example in part)
    assert len(examples) == 2 * 9
    for events, context, marks in map(shown_input, examples):
        who, sentences = events[0].text[:2], [f"{event.text}." for event in events]
        rest = [item for item in story_of(who) if item not in sentences and who != "Ed"]
        assert (context, marks) == (" ".join(rest), ())


def test_triggers_stay_marked(store, tmp_path):
    links = [("lit", "PRECONDITION", "burnt"), ("fled", "FALLING_ACTION", "burnt")]
    write_article(tmp_path / "esl", 1, "Zoé *fled .\nIt *burnt .\nAl had *lit it .", links)
    output = sampled(store, tmp_path / "chains.jsonl", chains_of(tmp_path, "esl"))
    scenes = [*map(shown_input, store.read_rows(output.files["train"]))]
    assert len(scenes) == 6
    for events, context, marks in scenes:
        assert [context[start:end] for start, end in marks] == [item.predicate for item in events]


def test_chains_with_no_context_are_stored_with_no_such_column(store, tmp_path):
    output = sampled(store, tmp_path / "a.jsonl", [{"events": plain_events("Ed woke", "Ed ate")}])
    assert store.read_table(output.files["train"][0]).schema == schemas.EXAMPLES
    assert output.details.keys() == {"near_copies"}
