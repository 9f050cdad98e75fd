"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows.presets import DEFAULT_PRESET, PRESETS
from storage.store import DEFAULT_STORE as DEFAULT_STORE

CORPUS_HELP = "Your text: files, folders, quoted globs or s3:// URLs."

Corpus = Annotated[list[str], Argument(metavar="CORPUS", help=CORPUS_HELP)]
StoreUrl = Annotated[
    str,
    Option(
        "--store",
        envvar="THENWHAT_STORE",
        metavar="URL",
        help=f"Where results are kept, by default {DEFAULT_STORE}. A folder or an s3:// URL.",
        show_default=False,
    ),
]
Data = Annotated[
    Path | None,
    Option(
        envvar="THENWHAT_DATA",
        metavar="DIR",
        help="The folder of benchmark data, as `thenwhat data fetch` fills it.",
    ),
]
Workers = Annotated[
    int | None,
    Option(
        envvar="THENWHAT_WORKERS",
        min=1,
        metavar="N",
        help="The number of Ray workers for every stage. By default it suits the hardware.",
    ),
]
Ray = Annotated[
    str | None,
    Option(
        "--ray",
        envvar="THENWHAT_RAY",
        metavar="ADDRESS",
        help="The Ray cluster to use: HOST:PORT or auto. The default, local, starts one.",
    ),
]
RunId = Annotated[
    str | None, Option("--run", metavar="ID", help="The run to use, if not the newest.")
]
Preset = Annotated[
    str | None,
    Option(
        envvar="THENWHAT_PRESET",
        metavar="NAME",
        help=f"The config to start from: {', '.join(PRESETS)}. "
        f"A new run's default is {DEFAULT_PRESET}.",
    ),
]
ConfigFile = Annotated[
    Path | None,
    Option(
        "--config",
        envvar="THENWHAT_CONFIG",
        metavar="FILE",
        help="A YAML, TOML or JSON file that overrides the preset.",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override one config key. May be repeated."),
]
ModelName = Annotated[
    str | None,
    Option(
        "--model",
        envvar="THENWHAT_MODEL",
        metavar="NAME|DIR",
        help="A model's name, version or folder, or a Hugging Face id: OWNER/NAME[@REVISION]. "
        "By default, the store's newest that suits, or else one that ships: bundled (small, "
        "offline) or large (more accurate, and a 1.6 GB download).",
    ),
]
DryRun = Annotated[
    bool,
    Option("--dry-run", help="Show the plan: what would be read, reused, built and downloaded."),
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines, and nothing else.")]
