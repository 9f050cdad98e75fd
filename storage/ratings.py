"""People's ratings of infilled events. They cannot be rebuilt, so `gc` leaves them alone."""

from storage.records import Record
from storage.store import Store

_FOLDER = "ratings"
Answers = dict[str, dict[str, int]]  # by item, and then by metric


class Sheet(Record):
    """The key to a sheet, which raters never see."""

    name: str
    version: str
    seed: int
    items: dict[str, str]  # the text of each, in the sheet's order
    written: dict[str, dict[str, str]]  # the item that stands for each system and example


class Filled(Record):
    """What one rater answered on one sheet."""

    sheet: str
    rater: str
    imported: float
    answers: Answers


def save_sheet(store: Store, sheet: Sheet) -> None:
    store.replace(f"{_FOLDER}/{sheet.name}.json", sheet)


def sheets(store: Store) -> list[Sheet]:
    return store.records_in(_FOLDER, Sheet, lambda sheet: sheet.name)


def save_filled(store: Store, filled: Filled) -> None:
    store.replace(filled_path(filled), filled)


def filled_path(filled: Filled) -> str:
    return f"{_FOLDER}/{filled.sheet}/{filled.rater}.json"


def filled_sheets(store: Store, sheet: str) -> list[Filled]:
    return store.records_in(f"{_FOLDER}/{sheet}", Filled, lambda filled: filled.rater)
