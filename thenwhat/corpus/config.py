"""What a file may not say about itself."""

from typing import Annotated

from pydantic import AfterValidator

from thenwhat.config import Config, one_of
from thenwhat.corpus.encoding import USUAL_ENCODING, checked_encoding

DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}


class ReadingConfig(Config):
    text_columns: tuple[str, ...] = ()
    delimiter: Annotated[str, one_of(DELIMITERS)] | None = None
    encoding: Annotated[str, AfterValidator(checked_encoding)] = USUAL_ENCODING
