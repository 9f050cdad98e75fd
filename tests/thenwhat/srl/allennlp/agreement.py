"""Compare both back ends with AllenNLP's own predictor, tag by tag. Each command prints JSON."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import typer

from thenwhat.srl.allennlp import environment
from thenwhat.srl.allennlp.archive import read_archive
from thenwhat.srl.allennlp.labeller import ArchiveLabeller, Predicate
from thenwhat.srl.allennlp.model import SrlBert
from thenwhat.srl.allennlp.process import AllenNLPProcess
from thenwhat.srl.propbank import read_propbank, span_scores

FIXTURE = Path(__file__).parent / "fixture"
ARCHIVE = FIXTURE / "model.tar.gz"
_BATCH = 32
app = typer.Typer()


def reference(archive, sentences):
    """A row for each predicate that AllenNLP finds."""
    command = environment.command(Path(__file__).with_name("reference.py"), str(archive.absolute()))
    output = subprocess.check_output(
        command, input=json.dumps(sentences), text=True, env=environment.variables(threads=1)
    )
    return [json.loads(line) for line in output.splitlines()]


def tags_for(rows, tag):
    predicates = [Predicate(row["words"], row["verb"]) for row in rows]
    return [
        tags for i in range(0, len(predicates), _BATCH) for tags in tag(predicates[i : i + _BATCH])
    ]


@app.command()
def measure(conll: Path, archive: Path = ARCHIVE, sentences: int = 500):
    """On the first sentences of a PropBank file that have a verb."""
    gold = [sentence for sentence in read_propbank(conll) if sentence.frames][:sentences]
    words, frames = [sentence.words for sentence in gold], [sentence.frames for sentence in gold]
    rows, model = reference(archive, words), read_archive(archive)
    expected = [tag for row in rows for tag in row["tags"]]
    direct, process = SrlBert(model), AllenNLPProcess(model)

    def agreement(tag):
        actual = [label for tags in tags_for(rows, tag) for label in tags]
        same = sum(ours == theirs for ours, theirs in zip(actual, expected, strict=True))
        return {"same_tags": same, "percent": 100 * same / len(expected)}

    verbs = [[frame.verb for frame in sentence.frames] for sentence in gold]
    labelled = ArchiveLabeller(model, process.verbs, direct.tags).frames(words, verbs)
    result = {
        "file": conll.name,
        "sentences": len(gold),
        "predicates": len(rows),
        "tags": len(expected),
        "tags_other_than_O": len(expected) - Counter(expected)["O"],
        "distinct_tags": len(set(expected)),
        "span_f1_verbs_given": span_scores(frames, labelled)["f1"],
        "srl-bert": agreement(direct.tags),
        "allennlp": agreement(process.tags),
    }
    print(json.dumps(result, indent=2))


@app.command()
def record():
    """AllenNLP's tags for the fixture's sentences."""
    lines = (FIXTURE / "sentences.txt").read_text(encoding="utf-8").splitlines()
    for row in reference(ARCHIVE, [line.split() for line in lines]):
        print(json.dumps(row, ensure_ascii=False))


if __name__ == "__main__":
    app()
