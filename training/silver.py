"""Sentences for a student tagger, and a teacher's labels for them: `python -m training.silver`.

A file of sentences has one a line, with a space between words.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import torch
import typer

from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document
from thenwhat.srl.frames import Frame, Labelled, Span
from thenwhat.srl.propbank import read_propbank
from thenwhat.srl.tagger import Tagger
from thenwhat.text import split_sentences, words_of

_WORDS = range(4, 81)
_SENTENCES_AT_ONCE = 20_000

app = typer.Typer()


@app.command()
def prose(out: Path, files: list[Path], count: int = 450_000) -> None:
    """Draw sentences from corpus FILES."""
    sentences = {
        " ".join(words): None
        for path in sorted(files)
        for document in read_documents(path)
        if isinstance(document, Document)
        for sentence in split_sentences(document.text)
        if len(words := words_of(document.text, sentence)[1]) in _WORDS
    }
    drawn = random.Random(0).sample(list(sentences), min(count, len(sentences)))
    out.write_text("".join(f"{line}\n" for line in drawn), encoding="utf-8")


@app.command()
def reword(
    out: Path, data: Path, model: str = "FacebookAI/roberta-large", copies: int = 40
) -> None:
    """Have a masked language model reword the sentences of DATA/propbank/ewt.train.conll."""
    from training.rewording import rewordings

    gold = read_propbank(data / "propbank" / "ewt.train.conll")
    originals = [" ".join(one.words) for one in gold if one.frames and len(one.words) in _WORDS]
    new = dict.fromkeys(rewordings(originals, model, copies))
    out.write_text("".join(f"{line}\n" for line in new), encoding="utf-8")


@app.command()
def label(out: Path, teacher: Path, sentences: Path) -> None:
    """Label a file of sentences with the tagger in the folder TEACHER."""
    tagger = Tagger(teacher)
    lines = [line.split() for line in sentences.read_text(encoding="utf-8").split("\n")]
    wanted = sorted((words for words in lines if len(words) in _WORDS), key=len)
    faster = torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_available())
    with out.open("w", encoding="utf-8") as written, faster:
        for start in range(0, len(wanted), _SENTENCES_AT_ONCE):
            for words, kinds, frames in tagger.label(wanted[start : start + _SENTENCES_AT_ONCE]):
                print(json.dumps([words, kinds, [(f.verb, f.spans) for f in frames]]), file=written)


def read_labelled(path: Path) -> Iterator[Labelled]:
    with path.open(encoding="utf-8") as lines:
        for words, kinds, frames in map(json.loads, lines):
            made = [Frame(verb, tuple(map(Span._make, spans))) for verb, spans in frames]
            yield Labelled(words, kinds, made)


if __name__ == "__main__":
    app()
