"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_STORE = "./thenwhat-store"

Corpus = Annotated[list[str], Argument(help="Files, folders or quoted globs.", show_default=False)]
StoreUrl = Annotated[
    str, Option("--store", envvar="THENWHAT_STORE", metavar="DIR", help="Where artifacts are kept.")
]
Data = Annotated[
    Path | None,
    Option(envvar="THENWHAT_DATA", metavar="DIR", help="A folder that holds caters/."),
]
Workers = Annotated[
    int | None,
    Option(envvar="THENWHAT_WORKERS", min=1, metavar="N", help="Ray workers for every stage."),
]
Preset = Annotated[
    str, Option(envvar="THENWHAT_PRESET", metavar="NAME", help="demo, cpu or paper.")
]
ConfigFile = Annotated[
    Path | None,
    Option("--config", envvar="THENWHAT_CONFIG", metavar="FILE", help="YAML, TOML or JSON."),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one config key.")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Check the input and show the config, but do nothing.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines, and nothing else.")]
