"""`thenwhat import`: a checkpoint of TemporalBART's authors, as a model folder."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows.cli.terminal import terminal


def import_model(
    archive: Annotated[
        Path, Argument(metavar="ARCHIVE", help="Their model.tar.gz, packed or not.")
    ],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new folder for the model.")],
    tokenizer: Annotated[
        str, Option(metavar="NAME|DIR", help="A BART with the same vocabulary.")
    ] = "facebook/bart-base",
) -> None:
    """Convert a checkpoint that TemporalBART's authors released."""
    from transformers.utils.logging import disable_progress_bar

    from thenwhat.models.authors_checkpoint import convert

    disable_progress_bar()
    convert(archive.expanduser(), folder.expanduser(), tokenizer)
    terminal.note(f"The model is in {folder}: give that to --model.")
