"""Every stored format carries a version, and every reader checks it here."""

from typing import Any

from thenwhat.errors import InputError


def check_format(record: dict[str, Any], newest: int, where: object) -> dict[str, Any]:
    found = record.get("format")
    if not isinstance(found, int):
        raise InputError(f"{where} was not written by thenwhat: it has no format version.")
    if found > newest:
        raise InputError(
            f"{where} has format {found}, and this release reads up to {newest}: upgrade thenwhat."
        )
    return record
