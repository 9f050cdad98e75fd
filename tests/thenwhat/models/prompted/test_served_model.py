"""The prompted model against a real server, with a real instruction model."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from huggingface_hub import try_to_load_from_cache

from tests.bert_baselines import events_of
from tests.helpers import wait_until
from tests.needs import free_ports, lacking
from thenwhat.errors import ThenwhatError
from thenwhat.models.prompted import PromptedConfig
from thenwhat.models.prompted.chat import NoAnswerError, complete
from thenwhat.models.prompted.model import Prompted
from thenwhat.types import OrderingInput

pytestmark = pytest.mark.slow

_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def served():
    if not isinstance(weights := try_to_load_from_cache(_MODEL, "model.safetensors"), str):
        lacking(f"{_MODEL} in the model hub's cache")
    folder, port = str(Path(weights).parent), free_ports(1)
    options = ["--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32"]
    process = subprocess.Popen(
        [Path(sys.executable).with_name("transformers"), "serve", folder, *options]
    )

    def is_up():
        assert process.poll() is None
        with suppress(httpx.RequestError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    try:
        wait_until(is_up)
        yield PromptedConfig(url=f"http://127.0.0.1:{port}/v1", model=folder, max_tokens=24)
    finally:
        process.kill()
        process.wait()


def test_a_served_model_answers_and_a_wrong_path_is_no_wrong_answer(served):
    answer = complete("What is the capital of France?", served)
    assert "Paris" in answer
    item = OrderingInput(events_of("She ate the cake", "Mia baked a cake"))
    assert Prompted(lambda _: answer).rank_in_context([item])[0].is_invalid
    brief = served.model_copy(update={"max_tokens": 2})
    with pytest.raises(NoAnswerError, match=r"cut off \(raise prompted.max_tokens"):
        Prompted(lambda prompt: complete(prompt, brief)).rank_in_context([item])
    lost = served.model_copy(update={"url": served.url.replace("v1", "v9")})
    with pytest.raises(ThenwhatError, match=r"refuses the request \(404"):
        Prompted(lambda prompt: complete(prompt, lost)).rank_in_context([item])
