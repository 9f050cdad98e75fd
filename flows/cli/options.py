"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows.presets import DEFAULT_PRESET, PRESETS
from storage.store import DEFAULT_STORE as DEFAULT_STORE

Corpus = Annotated[
    list[str], Argument(help="Files, folders, quoted globs or s3:// URLs.", show_default=False)
]
StoreUrl = Annotated[
    str, Option("--store", envvar="THENWHAT_STORE", metavar="URL", help="A folder or an s3:// URL.")
]
Data = Annotated[
    Path | None,
    Option(
        envvar="THENWHAT_DATA", metavar="DIR", help="A folder as `thenwhat data fetch` fills it."
    ),
]
Workers = Annotated[
    int | None,
    Option(envvar="THENWHAT_WORKERS", min=1, metavar="N", help="Ray workers for every stage."),
]
Ray = Annotated[
    str | None,
    Option("--ray", envvar="THENWHAT_RAY", metavar="ADDRESS", help="HOST:PORT, auto or local."),
]
RunId = Annotated[str | None, Option("--run", metavar="ID", help="A run other than the newest.")]
Preset = Annotated[
    str | None,
    Option(
        envvar="THENWHAT_PRESET",
        metavar="NAME",
        help=f"{', '.join(PRESETS)}. A new run's default is {DEFAULT_PRESET}.",
    ),
]
ConfigFile = Annotated[
    Path | None,
    Option("--config", envvar="THENWHAT_CONFIG", metavar="FILE", help="YAML, TOML or JSON."),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one config key.")
]
ModelName = Annotated[
    str | None,
    Option(
        "--model",
        envvar="THENWHAT_MODEL",
        metavar="NAME|DIR",
        help="A folder, a name or a version. By default the store's newest model, or else the "
        "small one that ships. For better answers use large, which downloads 1.6 GB once.",
    ),
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show the config and how each file is read; do nothing.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines, and nothing else.")]
