"""Settings for what a corpus file does not say about itself."""

from typing import Annotated

from pydantic import AfterValidator

from thenwhat.config import Config, one_of
from thenwhat.corpus.encoding import DEFAULT_ENCODING, validate_encoding

DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}


class ReadingConfig(Config):
    text_columns: tuple[str, ...] = ()
    delimiter: Annotated[str, one_of(DELIMITERS)] | None = None
    encoding: Annotated[str, AfterValidator(validate_encoding)] = DEFAULT_ENCODING
