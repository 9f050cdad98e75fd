"""The separate Python environment that AllenNLP runs in, since its pins conflict with ours."""

import os
import shlex
import socket
import sys
from pathlib import Path

from thenwhat.errors import InputError

# Where the wheel puts `infra/allennlp/`, so that the command is the same without a checkout.
_BUILD = Path(sys.prefix, "share", "thenwhat", "allennlp", "build.sh")


def folder() -> Path:
    return Path(os.environ.get("THENWHAT_ALLENNLP") or Path(sys.prefix, "allennlp")).expanduser()


def is_built() -> bool:
    return (folder() / ".built").exists()


def require() -> None:
    if not is_built():
        build = shlex.join(["sh", str(_BUILD), str(folder())])
        raise InputError(
            f"There is no AllenNLP environment in {folder()} on {socket.gethostname()}: build it "
            f"with `make allennlp` or `{build}`, or use the labeller srl-bert, which needs none."
        )


def command(script: Path, *arguments: str) -> list[str]:
    """The command that runs a script there. Isolated, as `PYTHONPATH` is for another Python."""
    require()
    return [str(folder() / "bin" / "python"), "-I", "-W", "ignore", str(script), *arguments]


def variables(threads: int) -> dict[str, str]:
    """Its environment variables: offline, and CPU only, as its torch is too old for new GPUs."""
    return {
        **os.environ,
        "CUDA_VISIBLE_DEVICES": "",
        "OMP_NUM_THREADS": str(threads),
        "MKL_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": str(threads),
        "TOKENIZERS_PARALLELISM": "false",
        "TRANSFORMERS_OFFLINE": "1",
        "WANDB_MODE": "disabled",
        "WANDB_ERROR_REPORTING": "false",
    }
