"""Chain and sample at scale, through the installed command: see docs/scale.md."""

import argparse
import json
import math
import os
import platform
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tasks.chain import chain_shard
from tests.helpers import ROOT
from tests.speed.support import scale_corpora
from tests.speed.support.scale_runs import (
    chain_and_sample,
    measured,
    new_store,
    publish,
    result_of,
    scratch_folder,
)
from thenwhat.linking.config import ChainConfig

_MAX_GB, _MAX_TIME_PER_CHAIN = 6, 1.2  # so ten times the chains may take twelve times as long
# Some chains are flawed or held out, and the draw should still have a choice.
_CHAIN_SURPLUS = 1.12
_STORIES = 280  # as many as CaTeRS has


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.speed.scale", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=_CASES, default=list(_CASES))
    parser.add_argument("--books", nargs="+", type=Path, default=_three_novels())
    parser.add_argument("--sizes", nargs="+", type=int, default=[2_000_000, 20_000_000])
    parser.add_argument("--documents", type=int, default=100_000, help="of the tiny ones")
    parser.add_argument("--sentences", type=int, default=10_000, help="in the one passage")
    parser.add_argument("--folder", type=Path, help="where to work: it needs 25 GB")
    parser.add_argument("--out", type=Path, default=ROOT / "results" / "scale.json")
    options = parser.parse_args()
    if "multiplied" in options.cases and len(options.books) < 2:
        parser.error("--books needs two or more: one stands in for a benchmark's stories")
    results = json.loads(options.out.read_text()) if options.out.exists() else {"format": 1}
    for case in options.cases:
        with scratch_folder(options.folder) as folder:
            machine = {"machine": f"{platform.machine()}, {os.cpu_count()} cores"}
            results[case] = machine | _CASES[case](folder, options)
        options.out.write_text(json.dumps(results, indent=1) + "\n")
        print(json.dumps({case: results[case]}), flush=True)
    if not all(results[case].get("within_limits", True) for case in options.cases):
        sys.exit("The memory or the time is past its limit.")


def _three_novels() -> list[Path]:
    return sorted((ROOT.parent / "shared" / "data" / "novels").glob("*.txt.gz"))[:3]


def multiplied(folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    documents, events, stories = _seed(folder, options.books)
    seed = new_store(folder / "seed")
    chains = chain_shard(seed, seed.write_table(events), ChainConfig()).rows("chains")
    sizes = []
    for size in options.sizes:
        store = new_store(folder / "store")
        copies = math.ceil(size * _CHAIN_SURPLUS / chains)
        print(f"Writing {copies * len(events):,} events, for {size:,} chains", file=sys.stderr)
        files = scale_corpora.multiplied(store, documents, events, copies).files
        given = {
            "ingest": publish(store, "ingest", documents=files["documents"]),
            "extract": publish(store, "extract", events=files["events"]),
        }
        sizes.append(chain_and_sample(store, given, stories, f"sample.chains={size}"))
        shutil.rmtree(folder / "store")
    times = [run["chain"]["stage_seconds"] + run["sample"]["stage_seconds"] for run in sizes]
    peak = max(run[stage]["peak_gb"] for run in sizes for stage in ("chain", "sample"))
    ratio, growth = times[-1] / times[0], options.sizes[-1] / options.sizes[0]
    is_complete = [run["sample"]["counts"]["training chains"] for run in sizes] == options.sizes
    return {
        "synthetic": "the events of real books, multiplied with distinct ids and texts",
        "books": [book.name for book in options.books],
        "events_in_a_shard": scale_corpora.EVENTS_IN_A_SHARD,
        "sizes": sizes,
        "time_ratio": round(ratio, 1),
        "peak_gb": peak,
        "within_limits": is_complete and peak < _MAX_GB and ratio <= _MAX_TIME_PER_CHAIN * growth,
    }


def tiny_documents(folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    scale_corpora.write_tiny_documents(folder / "corpus.jsonl", options.documents)
    return _from_text(folder, ["shared-token"])


def one_passage(folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    scale_corpora.write_one_passage(folder / "corpus.jsonl", options.sentences)
    return _from_text(folder, ["shared-token", "protagonist"])


def _from_text(folder: Path, linkings: Sequence[str]) -> dict[str, Any]:
    store = new_store(folder / "store")
    # Under another bound than the runs below, so that they have nothing to reuse.
    figures = measured(store, "extract", folder / "corpus.jsonl", "--set", "chain.max_events=2")
    given = {stage: result_of(store, stage) for stage in ("ingest", "extract")}
    results = {"synthetic": "text from templates", "extract": figures}
    for linking in linkings:
        results[linking] = chain_and_sample(store, given, [], f"chain.linking={linking}")
    return results


def _seed(folder: Path, books: Sequence[Path]) -> tuple[pa.Table, pa.Table, list[dict[str, str]]]:
    """The passages and events of all books but one, and that one's passages as stories."""
    store = new_store(folder / "seed")
    measured(store, "extract", *books)
    documents, events = (
        pa.concat_tables(map(store.read_table, result_of(store, stage).files[table]))
        for stage, table in (("ingest", "documents"), ("extract", "events"))
    )
    is_story = pc.field("source_id") == documents["source_id"][-1]
    stories = documents.filter(is_story).select(["doc_id", "text"]).to_pylist()[:_STORIES]
    stories = [story | {"benchmark": "stand-in"} for story in stories]
    documents, events = (table.filter(~is_story).combine_chunks() for table in (documents, events))
    return documents, events, stories


_CASES = {"multiplied": multiplied, "tiny-documents": tiny_documents, "one-passage": one_passage}

if __name__ == "__main__":
    main()
