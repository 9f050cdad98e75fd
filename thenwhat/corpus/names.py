"""What a file's name says: its format, and whether it is part of a corpus at all."""

import os
import re
from pathlib import PurePath

from thenwhat.corpus.compression import SUFFIXES

_ROTATED_LOG = re.compile(r"(?<=\.log)[.-][\d-]+$")
_SIDE_FILE = re.compile(
    r"""(?: (?i:read_?me (?:[._-][a-z]{2}(?:[_-][a-z]{2})?)? | (?:un)?licen[cs]es? | changelog
              | contributing | code[_-]of[_-]conduct | datasheet
              | (?:data_?set|data|model)[_-]?card)
          # In lower case these could be a story's title.
          | (?:README|LICEN[CS]E)[._-][\w.-]+ | COPYING | COPYRIGHT | NOTICE | AUTHORS | CITATION
          | CHANGES | SECURITY | SOURCES? | MANIFEST
        ) (?i:\.(?:md|markdown|txt|html?))?
      | (?i:md5|sha1|sha256|check)(?i:sums?\.txt) | requirements\.txt | robots\.txt | MANIFEST\.tsv
      # What Hugging Face's `datasets` saves beside the shards. A cache repeats their rows.
      | dataset_(?:infos?|dict)\.json | state\.json | cache-[0-9a-f]{16}\w*\.arrow""",
    re.VERBOSE,
)


def suffix_of(path: PurePath) -> str:
    """The lower-case suffix, ignoring that of any compression, and a rotated log's number."""
    name = path.name.lower()
    if name.endswith(SUFFIXES):
        name = name.rpartition(".")[0]
    return os.path.splitext(_ROTATED_LOG.sub("", name))[1].rstrip(".")


def is_hidden(name: str) -> bool:
    """Whether a name is a dot file, an Office lock file, or what macOS adds to an archive."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_side_file(path: PurePath) -> bool:
    """Whether a file describes a corpus, as a README does. It is read only if it is named."""
    return bool(_SIDE_FILE.fullmatch(path.name))
