"""Copy the shipped models' published scores into their folders, for `thenwhat models`."""

from pathlib import Path

import typer

from flows.models.catalogue import as_scores
from flows.report.export_files import read_scores
from thenwhat.models import SHIPPED
from thenwhat.models.record import Scores


def published_scores(results: Path, name: str) -> Scores:
    """A shipped model's rows of `scores.jsonl`, but for those of named runs."""
    rows = [row for row in read_scores(results / "scores.jsonl") if not row.get("run")]
    return as_scores(row for row in rows if row["system"] == name)


def main(results: Path) -> None:
    for name, folder in SHIPPED.items():
        published_scores(results, name).write(folder)


if __name__ == "__main__":
    typer.run(main)
