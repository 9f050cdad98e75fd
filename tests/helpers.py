import json
import re
import subprocess
import sys
import time
from pathlib import Path

from storage import artifacts, runs, schemas
from storage.records import Output
from thenwhat.examples import examples_of
from thenwhat.models import TRAINED
from thenwhat.models.config import ModelsConfig
from training.data import Streamed

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "flows" / "sample"
COMMAND = str(Path(sys.executable).with_name("thenwhat"))


def thenwhat(*arguments, **options):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)


def offline_and_light(*arguments, cwd):
    """A command's output, where it can reach no network and import no heavy library."""
    program = """import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "ray", "prefect"]))
def refuse(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(refuse)
from flows.cli import main
main()"""
    return subprocess.check_output([sys.executable, "-c", program, *arguments], cwd=cwd, text=True)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def publish(store, table, rows, schema):
    output = Output(files={table: store.write_rows(rows, schema)})
    return artifacts.publish(store, artifacts.ArtifactKey(table, 1), output, 0)


def record_run(store, run_id, stages, **more):
    run = runs.RunRecord(id=run_id, corpus=[], data=None, config={}, stages=stages, commit=None)
    store.replace(runs.record_path(run_id), run.model_copy(update=more))


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return value


def plain_events(*texts):
    return [{"predicate": text.split()[-1], "text": text} for text in texts]


def hyperparameters(name, section=None, /, **train):
    """A model's, given keys of its own section and of `train`."""
    own = {TRAINED[name].config_section: section} if section else {}
    return ModelsConfig(train=train, **own).hyperparameters(name)


def build_objective(hparams, base, teacher=None):
    return hparams.spec.objective(base, hparams, teacher)


def write_bart(folder):
    """A real, random BART with a byte-level vocabulary."""
    import torch
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import BartConfig, BartForConditionalGeneration

    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet()), "<mask>"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
    config = BartConfig(
        vocab_size=len(tokens),
        d_model=32,
        init_std=0.1,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    torch.manual_seed(0)
    BartForConditionalGeneration(config).save_pretrained(folder)
    return folder


def bart_objective(base, /, **settings):
    return build_objective(hyperparameters("temporalbart-indexed", **settings), base)


def validation_scores(objective, examples):
    from training.validation import example_scores

    weights = dict(objective.model.named_parameters())
    return list(example_scores(objective.for_inference(weights), examples))


def toy_examples():
    """Everybody woke, then ate, then slept."""
    return [
        example
        for who in ["Al", "Bea", "Cyrus", "Di", "Eleanor", "Flo"]
        for example in examples_of(
            who, who, plain_events(f"{who} woke", f"{who} ate", f"{who} slept"), shuffles=6
        )
    ]


def toy_data(store):
    """In several files and pools."""
    files = store.write_rows(toy_examples(), schemas.EXAMPLES, per_file=10)
    return Streamed(store, files, files[-2:], buffer_rows=12)


def stock_logits(bart, source, target):
    """For each token of `target` after its first, by transformers' own forward pass."""
    import torch

    ids = {"input_ids": torch.tensor([source]), "decoder_input_ids": torch.tensor([target[:-1]])}
    return bart(**ids).logits[0]


def write_caters(folder, stories):
    """Brat files from stories given as (sentences, relations), with events marked [like this]."""
    text, lines, links = "", [], []
    for number, (sentences, relations) in enumerate(stories):
        for piece in re.split(r"(\[.*?\])", "\n".join([*sentences, "***\n"])):
            if piece.startswith("["):
                piece = piece[1:-1]
                span = f"{len(text)} {len(text) + len(piece)}"
                lines.append((f"T{len(lines) + 1}", number, piece, span))
            text += piece
        names = {word: name for name, story, word, _ in lines if story == number}
        links += [f"{kind} Arg1:{names[a]} Arg2:{names[b]}" for a, kind, b in relations]
    annotations = [f"{name}\tEvent {span}\t{word}" for name, _, word, span in lines]
    annotations += [f"R{at}\t{link}\t" for at, link in enumerate(links, start=1)]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "batch.txt").write_text(text)
    (folder / "batch.ann").write_text("\n".join(annotations) + "\n")
    return folder
