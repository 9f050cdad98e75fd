"""Convert MCScript's texts and two collections of picture books to JSON Lines."""

import json
import re
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

_MCSCRIPT = "DungLe13/commonsense/1969bdffe7e38e7c07b027c7234a16a79e2b450c/data"
_BOOKS = {
    "african-storybook": "global-asp/asp-source/99e022369a980bd52bce8c6f86d5f24e9a4ada9d/en",
    "pratham-books": "global-asp/pb-source/9ea530dfb0011dd1cbaf42e6ffe74aa3ef5733ed/en",
}


def convert(path: str, part: str, read: Callable[[str], str]) -> str:
    """`part` is a split of MCScript, or a book."""
    collection = path.removesuffix(".jsonl")
    if collection in _BOOKS:
        stories = [{"id": part, **_book(read(f"{_BOOKS[collection]}/{part}.md"))}]
    else:
        root = ElementTree.fromstring(read(f"{_MCSCRIPT}/{part}-data.xml"))
        stories = [
            {"id": f"{part}-{instance.get('id')}", "text": instance.findtext("text", "").strip()}
            for instance in root.iter("instance")
        ]
    return "".join(
        json.dumps(story | {"id": f"{collection}-{story['id']}"}, ensure_ascii=False) + "\n"
        for story in stories
    )


def _book(markdown: str) -> dict[str, Any]:
    # Only a bare ## turns the page: ### is a heading on one.
    title, *pages, last = (piece.strip() for piece in re.split(r"(?m)^##[ \t]*$", markdown))
    credits = dict(re.findall(r"(?m)^\* *([^:\n]+): *(.*\S)", last))
    credits.pop("Language", None)
    return {
        "title": title.lstrip("# "),
        "license": credits.pop("License", "").strip("[]"),
        "credits": credits,
        "text": "\n\n".join(filter(None, pages)),
    }
