"""The installed command on real Prefect, Ray and two ZeRO workers, with a tiny model."""

import contextlib
import ipaddress
import shutil
import signal
import sqlite3
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from tests.helpers import COMMAND, SAMPLE, json_lines, thenwhat, write_caters

pytestmark = pytest.mark.slow

# The first is also in the corpus.
STORIES = [
    (
        [
            "Omar [found] a kitten under the porch.",
            "Omar [carried] the kitten into the kitchen.",
            "The kitten [drank] a saucer of milk.",
        ],
        [("found", "BEFORE", "carried"), ("carried", "BEFORE", "drank")],
    ),
    (["Una [sold] a horse.", "Una [bought] a van."], [("sold", "BEFORE", "bought")]),
]
MODELS = ["temporalbart", "temporalbart-indexed"]


def watched(folder, *arguments, interrupt_when=lambda: False):
    """Run the command, noting every process under it and every address that they use."""
    out, err = folder / "out.log", folder / "err.log"
    with out.open("w") as stdout, err.open("w") as stderr:
        command = [COMMAND, *map(str, arguments)]
        driver = subprocess.Popen(command, cwd=folder, stdout=stdout, stderr=stderr)
    processes, names, addresses = set(), set(), set()
    deadline, interrupted = time.monotonic() + 900, False
    while driver.poll() is None:
        if not interrupted and (interrupt_when() or time.monotonic() > deadline):
            driver.send_signal(signal.SIGINT)
            interrupted = True
        with contextlib.suppress(psutil.Error):
            processes |= {top := psutil.Process(driver.pid), *top.children(recursive=True)}
        for process in processes:
            with contextlib.suppress(psutil.Error):
                names.add(process.name())
                for socket in process.net_connections():
                    addresses.add((socket.raddr or socket.laddr).ip)
        time.sleep(0.5)
    _, alive = psutil.wait_procs(processes, timeout=20)
    return SimpleNamespace(
        code=driver.returncode,
        stdout=out.read_text(),
        stderr=err.read_text(),
        used_ray="raylet" in names,
        addresses=addresses,
        left_behind=[process for process in alive if process.status() != psutil.STATUS_ZOMBIE],
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A user's folder, with modules named like ours."""
    made = tmp_path_factory.mktemp("user")
    (made / "storage").mkdir()
    for module in ("tasks.py", "training.py", "flows.py", "storage/__init__.py"):
        (made / module).write_text("raise SystemExit('imported from the working folder')")
    shutil.copytree(SAMPLE, made / "books")
    write_caters(made / "data" / "caters", STORIES)
    return made


@pytest.fixture(scope="module")
def command(tiny_bart):
    settings = [f"train.base={tiny_bart}", "train.zero_stage=2", f"models={','.join(MODELS)}"]
    options = ["run", "books", "--preset", "demo", "--data", "data", "--workers", "2"]
    return [*options, *(f"--set={setting}" for setting in settings)]


@pytest.fixture(scope="module")
def first(folder, command):
    done = watched(folder, *command, "--json")
    assert done.code == 0, done.stderr
    return done


@pytest.fixture
def copy(folder, first, tmp_path):
    """The finished store, under another root."""
    return shutil.copytree(folder, tmp_path / "copy")


def query(folder, sql):
    return json_lines(thenwhat("sql", sql, "--json", cwd=folder).stdout)


def states(done):
    return [(row["stage"], row["state"]) for row in json_lines(done.stdout)]


def test_every_stage_is_built(folder, first):
    stages = [
        "ingest",
        "extract",
        "chain",
        "prepare",
        "sample",
        "train",
        "train",
        "evaluate",
        "report",
    ]
    assert states(first) == [(stage, "built") for stage in stages]
    assert thenwhat("status", "--json", cwd=folder).stdout == first.stdout


def test_the_run_is_quiet_local_and_tidy(folder, first):
    assert first.used_ray
    assert len(first.stderr.splitlines()) < 20
    [log] = (folder / "thenwhat-store" / "logs").iterdir()
    assert "world_size=2" in log.read_text()
    addresses = [ipaddress.ip_address(one.removeprefix("::ffff:")) for one in first.addresses]
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
    assert first.left_behind == []


def test_scores_follow_from_the_kept_predictions(folder, first):
    rows = query(
        folder,
        """SELECT system, benchmark, value, n, setting, count(*) AS count,
                  100 * avg(pairwise_accuracy) AS mean
           FROM scores JOIN predictions USING (system, benchmark)
           WHERE subset = 'all' GROUP BY ALL""",
    )
    assert {row["system"] for row in rows} == {"random", "unchanged-input", *MODELS}
    assert len(rows) == 8
    for row in rows:
        assert (row["value"], row["n"]) == (pytest.approx(row["mean"], abs=0.01), row["count"])
        # The corpus held a CaTeRS story, so not even that score is zero-shot.
        assert (row["setting"] == "in-domain") == (row["system"] in MODELS)
    sample = json_lines(first.stdout)[4]
    assert sample["counts"]["passages removed as evaluation stories"] == 1


def test_the_table_is_a_prefect_artifact(folder, first):
    with contextlib.closing(sqlite3.connect(folder / "thenwhat-store/prefect/prefect.db")) as db:
        [(kind, data)] = db.execute("SELECT type, data FROM artifact WHERE key = 'scores'")
    assert kind == "table"
    assert "unchanged-input" in data


def test_the_same_command_reuses_everything_without_ray_or_prefects_database(copy, command, first):
    shutil.rmtree(copy / "thenwhat-store" / "prefect")
    again = watched(copy, *command, "--workers", 1)
    assert (again.code, again.used_ray) == (0, False)
    assert "Version v1" in again.stdout
    rows = json_lines(thenwhat("status", "--json", cwd=copy).stdout)
    assert rows == [{**row, "state": "reused"} for row in json_lines(first.stdout)]


def test_a_new_book_is_all_that_is_extracted(copy):
    pool = copy / "thenwhat-store" / "pool" / "extract"
    before = {path: path.stat().st_mtime_ns for path in pool.iterdir()}
    (copy / "books" / "new.txt").write_text("Vera lit the lamp. Vera read a map.")
    (copy / "books" / "same.txt").write_text("Vera lit the\r\nlamp. Vera read a map.", "utf-16")
    assert watched(copy, "extract", "books", "--preset", "demo").code == 0
    after = {path: path.stat().st_mtime_ns for path in pool.iterdir()}
    assert len(after.items() - before.items()) == 1
    assert query(copy, "SELECT length FROM chains WHERE events[1].text LIKE 'Vera%'") == [
        {"length": 2}
    ]


def test_an_interrupted_training_run_resumes(copy, command):
    longer = [*command, "--set=models=temporalbart", "--set=train.steps=300", "--json"]
    longer += ["--set=train.checkpoint_every=10"]

    def checkpoints():
        return list(copy.glob("thenwhat-store/checkpoints/*/step-*/checkpoint.json"))

    stopped = watched(copy, *longer, interrupt_when=checkpoints)
    assert (stopped.code, states(stopped)[-1], stopped.left_behind) == (
        130,
        ("train", "failed"),
        [],
    )
    first_steps = (checkpoints()[0].parents[1] / "history.jsonl").read_text()
    resumed = watched(copy, *longer)
    assert states(resumed)[-3:] == [("train", "built"), ("evaluate", "built"), ("report", "built")]
    # A step that was taken again would have taken another time.
    seconds = json_lines(first_steps)[0]["seconds"]
    kept = query(
        copy,
        f"""SELECT step FROM read_parquet('thenwhat-store/data/*/*', union_by_name = true)
            WHERE seconds = '{seconds}'::DOUBLE""",
    )
    assert kept == [{"step": 1}]
    assert "Version v2" in thenwhat("report", cwd=copy).stdout


def test_a_corpus_without_a_chain_fails_clearly(copy):
    (copy / "loose.txt").write_text("Rain fell. A dog barked. Somebody laughed.")
    done = watched(copy, "extract", "loose.txt")
    assert done.code == 2
    assert done.stderr.splitlines()[-1].startswith("The corpus yields no chain")
    assert "yields no chain" in thenwhat("status", cwd=copy).stdout


@pytest.mark.parametrize("model", ["latest", "temporalbart", "v1"])
def test_order_finds_a_model_by_name(folder, first, model):
    done = thenwhat("order", "Al ate [bold]", "Al woke", "--model", model, cwd=folder)
    assert sorted(line[3:] for line in done.stdout.splitlines()) == ["Al ate [bold]", "Al woke"]


def test_export_merges_and_publishes_no_text(folder, first, tmp_path):
    other = '{"system": "x", "benchmark": "caters", "setting": "zero-shot", "subset": "all", '
    (tmp_path / "scores.jsonl").write_text(other + '"metric": "m", "format": 1}\n')
    for _ in range(2):
        own = json_lines(thenwhat("report", "--export", tmp_path, "--json", cwd=folder).stdout)
    assert len(json_lines((tmp_path / "scores.jsonl").read_text())) == len(own) + 1
    rows = json_lines((tmp_path / "predictions/caters/temporalbart.in-domain.jsonl").read_text())
    assert [sorted(row) for row in rows] == [["doc_id", "example_id", "gold", "predicted"]] * 4


def test_passages_name_their_files(folder, first):
    found = query(folder, "SELECT file FROM documents WHERE text LIKE 'Marta reached%'")
    assert found == [{"file": str(folder / "books" / "the-ferry.txt")}]


def test_a_bad_query_is_bad_input(folder, first):
    done = thenwhat("sql", "SELECT colour FROM events", cwd=folder)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "colour" in done.stderr
