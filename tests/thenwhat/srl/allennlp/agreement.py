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
from thenwhat.srl.allennlp.process import RealAllenNLP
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
    asked = [Predicate(row["words"], row["verb"]) for row in rows]
    return [tags for at in range(0, len(asked), _BATCH) for tags in tag(asked[at : at + _BATCH])]


@app.command()
def measure(conll: Path, archive: Path = ARCHIVE, sentences: int = 500):
    """On the first sentences of a PropBank file that have a verb."""
    gold = [one for one in read_propbank(conll) if one.frames][:sentences]
    words, frames = [one.words for one in gold], [one.frames for one in gold]
    rows, model = reference(archive, words), read_archive(archive)
    wanted = [tag for row in rows for tag in row["tags"]]
    direct, real = SrlBert(model), RealAllenNLP(model)

    def agreement(tag):
        got = [one for tags in tags_for(rows, tag) for one in tags]
        same = sum(ours == theirs for ours, theirs in zip(got, wanted, strict=True))
        return {"same_tags": same, "percent": 100 * same / len(wanted)}

    verbs = [[frame.verb for frame in one] for one in frames]
    labelled = ArchiveLabeller(model, real.verbs, direct.tags).frames(words, verbs)
    result = {
        "file": conll.name,
        "sentences": len(gold),
        "predicates": len(rows),
        "tags": len(wanted),
        "tags_other_than_O": len(wanted) - Counter(wanted)["O"],
        "distinct_tags": len(set(wanted)),
        "span_f1_verbs_given": span_scores(frames, labelled)["f1"],
        "srl-bert": agreement(direct.tags),
        "allennlp": agreement(real.tags),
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
