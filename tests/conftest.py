import json
import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import free_ports, lacking, program

os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_worker_niceness="0",  # or the tests that run beside them starve Ray's workers
    GLOO_SOCKET_IFNAME="lo",
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    HF_HUB_OFFLINE="1",
)
for name in [name for name in os.environ if name.startswith(("THENWHAT_", "PREFECT_API", "AWS_"))]:
    del os.environ[name]
# Whatever a test forgets, no S3 client may find real keys or a real host.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_CONFIG_FILE=os.devnull,
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of test ids: gzip and zip stamp the time, and xdist's workers must agree."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def store(tmp_path):
    from storage.store import Store

    # A name that would break a query or a glob that was pasted together.
    store = Store(str(tmp_path / "it's [a]=store"))
    store.initialise()
    return store


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        lacking("the public data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Real services on loopback. Each starts when a test first asks for it."""
    from infra.stack import Stack

    folder = tmp_path_factory.mktemp("stack")
    services = Stack(folder, free_ports(1), free_ports(4))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in services.settings().items():
            if not name.startswith(
                ("THENWHAT_", "PREFECT_API", "PREFECT_HOME", "PREFECT_SERVER_API")
            ):
                patch.setenv(name, value)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield services
        if seaweed := services.process("s3"):
            seaweed.kill()  # it would take half a minute to save what nobody wants
        services.down()


@pytest.fixture(scope="session")
def s3(stack):
    program("weed")
    stack.start_s3()
    return stack.s3()


@pytest.fixture
def s3_url(s3):
    return f"s3://thenwhat/{uuid.uuid4().hex}"


@pytest.fixture(params=["local", pytest.param("s3", marks=pytest.mark.slow)])
def any_store(request):
    from storage.store import Store

    if request.param == "local":
        return request.getfixturevalue("store")
    store = Store(request.getfixturevalue("s3_url"))
    store.initialise()
    return store


@pytest.fixture
def hub(monkeypatch, tmp_path):
    from tests.hub import serving_hub

    with serving_hub(monkeypatch, tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    from tests.helpers import write_bart

    return write_bart(tmp_path_factory.mktemp("tiny-bart"))


@pytest.fixture(scope="session")
def tiny_model(tiny_bart, tmp_path_factory):
    """The tiny BART exported, untrained, as TemporalBART-indexed."""
    from tests.helpers import bart_objective

    folder = tmp_path_factory.mktemp("tiny-model")
    objective = bart_objective(tiny_bart)
    objective.export(dict(objective.model.named_parameters()), folder / "model")
    return folder / "model"


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    """A real, random GPT-2 with a byte-level vocabulary."""
    import torch
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import GPT2Config, GPT2LMHeadModel

    folder = tmp_path_factory.mktemp("tiny-gpt2")
    tokens = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 160, "vocab_size": 257}
    config = GPT2Config(**sizes, initializer_range=0.2, bos_token_id=256, eos_token_id=256)
    torch.manual_seed(0)
    GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_roberta(tmp_path_factory):
    from tests.rankers import write_roberta

    return write_roberta(tmp_path_factory.mktemp("tiny-roberta"))


@pytest.fixture(scope="session")
def tiny_ranker(tiny_roberta, tmp_path_factory):
    """The tiny RoBERTa exported, untrained, as the listwise ranker."""
    from tests.rankers import exported, ranker_objective

    return exported(ranker_objective("listwise", tiny_roberta), tmp_path_factory.mktemp("ranker"))
