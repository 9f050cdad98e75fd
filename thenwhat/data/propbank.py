"""Join PropBank's skeletons, which lack the words, to UD English-EWT, in CoNLL-2012 columns."""

from collections.abc import Callable
from itertools import groupby

_ROLES = "propbank/propbank-release/4abade0b53ce4a181e1d98b3518101c1a44d395a/data"
_WORDS = "UniversalDependencies/UD_English-EWT/6e064999a75b9c941c515ce1be98352e6f9831e0"
_POS = 4  # in both


def convert(path: str, part: str, read: Callable[[str], str]) -> str:
    """`part` is a document, as GENRE/NAME."""
    document = f"google/ewt/{part.replace('/', '/00/')}"
    skeletons = _sentences(read(f"{_ROLES}/{document}.xml.gold_skel"), None)
    trees = _sentences(read(f"{_WORDS}/not-to-release/sources/{part}.xml.conllu"), "\t")
    lines = []
    for skeleton, tree in zip(skeletons, trees, strict=False):
        tokens = [row for row in tree if row[0].isdecimal()]  # no ranges or empty nodes
        # Where the two tokenise or tag differently, a role could land on the wrong word.
        if [row[_POS] for row in skeleton] != [row[_POS] for row in tokens]:
            continue
        for index, (row, token) in enumerate(zip(skeleton, tokens, strict=True)):
            pos, parse, _, roleset, *roles = row[_POS:]
            predicate = ["-", "-"] if roleset == "-" else roleset.rsplit(".", 1)
            cells = [token[1], pos, parse, *predicate, "-", "-", "*", *roles, "-"]
            lines.append(f"{document} 0 {index} {' '.join(cells)}\n")
        lines.append("\n")
    if not lines:
        return ""
    return f"#begin document ({document}); part 000\n{''.join(lines)}#end document\n"


def _sentences(text: str, separator: str | None) -> list[list[list[str]]]:
    lines = (line.strip() for line in text.split("\n") if not line.startswith("#"))
    return [
        [line.split(separator) for line in group]
        for filled, group in groupby(lines, key=bool)
        if filled
    ]
