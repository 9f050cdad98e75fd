"""Commands that read a store."""

from collections import Counter
from typing import Annotated

import duckdb
import typer
from rich import filesize
from typer import Argument, Option

from flows.cli import options
from flows.cli.execution import logged
from flows.cli.terminal import command_to_go_on, rerun_command, stage_row, terminal
from flows.config import keys_of, resolve
from flows.preflight import bases_of
from flows.presets import DEFAULT_PRESET
from flows.unread_keys import refuse_unread
from storage import artifacts, runs, views
from storage import gc as garbage
from storage.records import Manifest
from storage.store import CorruptArtifactError, Store
from storage.verify import Damage, find_damage
from tasks.config import EVALUATION_VERSION, REPORT_VERSION, SAMPLE_VERSION
from tasks.evaluate.systems import from_outside
from tasks.runtime.cluster import Cluster, check_address, require_ray
from tasks.runtime.display import summary
from tasks.runtime.doctor import examine
from thenwhat.errors import InputError

_ROWS_IN_A_TABLE = 1000


def status(
    run_id: options.RunId = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Show each stage of the newest run, and how to go on from a failed one."""
    opened = Store.existing(store)
    run = runs.find_run(opened, run_id)
    stages = [(entry, _manifest(opened, entry)) for entry in run.stages]
    log, command = opened.path(runs.log_path(run.id)), command_to_go_on(opened, run)
    if as_json:
        help_for = {state: {"log": log, "command": command} for state in ("failed", "paused")}
        terminal.json(stage_row(e, made) | help_for.get(e.state, {}) for e, made in stages)
        return
    terminal.print(f"Run {run.id}" + (f", version {run.version}\n" if run.version else "\n"))
    terminal.table(
        ["stage", "state", "artifact", "result"],
        [[e.label, e.state, e.artifact, _result(made, run)] for e, made in stages],
    )
    terminal.print()
    for entry, made in stages:
        if entry.error:
            terminal.print(f"{entry.label} failed: {entry.error}")
        elif made and entry.system:
            folder = made.files["model"][0].path.rpartition("/")[0]
            terminal.print(f"{entry.system}: {opened.path(folder)}")
    if run.error and not any(entry.error for entry in run.stages):
        terminal.print(f"The run failed between stages: {run.error}")
    terminal.print(f"Log: {log}")
    if command:
        terminal.print(f"To go on: {command}")


def _manifest(store: Store, entry: runs.StageRecord) -> Manifest | None:
    try:
        return artifacts.load(store, entry.result) if entry.result else None
    except CorruptArtifactError as error:
        entry.state, entry.result, entry.error = "failed", None, str(error)
        return None


def _result(manifest: Manifest | None, run: runs.RunRecord) -> str:
    if manifest is None:
        return ""
    lines = [summary(manifest.counts)]
    lines += (f"left out, {why}: {count:,}" for why, count in manifest.drops.items() if count)
    if manifest.commit != run.commit:
        lines.append(f"made by other code ({manifest.commit or manifest.libraries['thenwhat']})")
    return "\n".join(lines)


def sql(
    query: Annotated[str, Argument(help="A DuckDB query.", show_default=False)],
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Query the newest run: documents, problems, events, chains, predictions and scores."""
    opened = Store.existing(store)
    try:
        with views.connect_to_run(opened, runs.find_run(opened)) as connection:
            result = connection.execute(query)
            if result is None:
                raise InputError("The query is empty.")
            columns = [column[0] for column in result.description or []]
            if as_json:
                rows = iter(result.fetchone, None)
                terminal.json(dict(zip(columns, row, strict=True)) for row in rows)
                return
            terminal.table(columns, result.fetchmany(_ROWS_IN_A_TABLE))
            if result.fetchone():
                terminal.note(f"These are the first {_ROWS_IN_A_TABLE:,} rows; --json prints all.")
    except duckdb.Error as error:
        raise InputError(str(error).split("\n\nLINE")[0]) from None


# MERGED Commands that check and tidy a store, and check a cluster.
# What an older version of these stages made, today's would not make again.
_VERSIONS = {"sample": SAMPLE_VERSION, "evaluate": EVALUATION_VERSION, "report": REPORT_VERSION}


def verify(store: options.StoreUrl = options.DEFAULT_STORE, as_json: options.Json = False) -> None:
    """Check every record, and every file that a version, a name or the newest results need."""
    opened = Store.existing(store)
    rows = [
        {key: getattr(one, key) for key in ("path", "flaw", "stage", "run")}
        | {"repair": _repair(opened, one)}
        for one in find_damage(opened)
    ]
    if as_json:
        terminal.json(rows)
    for repair in [] if as_json else dict.fromkeys(row["repair"] for row in rows):
        for row in rows:
            if row["repair"] == repair:
                terminal.print(f"{row['path']}: {row['flaw']}")
        terminal.print(f"  To repair: {repair}")
    if rows:
        raise typer.Exit(1)
    terminal.note("Every file is whole.")


def _repair(store: Store, damage: Damage) -> str:
    newest = _VERSIONS.get(damage.stage or "", 0)
    if damage.stage and damage.run and (damage.stage_version or newest) >= newest:
        return rerun_command(store, damage.stage, damage.run)
    lost = "restore it from a backup, or remove what needs it; no recorded run can make it again"
    return damage.repair or lost


def gc(
    keep_versions: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep only the newest N. [default: all]")
    ] = None,
    min_age: Annotated[
        float, Option(min=0, metavar="HOURS", help="Spare what is younger than this.")
    ] = 24,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Remove the store's own files that no name, kept version or run needs."""
    found = garbage.collect(Store.existing(store), keep_versions, min_age * 3600, dry_run)
    if found.blocked_by:
        terminal.note(
            f"Nothing is removed while the run {found.blocked_by} is going, since it may reuse "
            "any file. Try again when it has ended."
        )
        return
    if as_json:
        terminal.json({"path": path, "size": one} for path, one in found.files.items())
    elif found.files:
        counts: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for path, one in found.files.items():
            counts[folder := path.partition("/")[0]] += 1
            sizes[folder] += one
        terminal.table(
            ["folder", "files", "size"],
            ([f, counts[f], filesize.decimal(sizes[f])] for f in counts),
        )
    verb = "Would remove" if dry_run else "Removed"
    terminal.note(
        f"{verb} {len(found.files):,} files, {filesize.decimal(sum(found.files.values()))}."
    )


def doctor(
    prefetch: Annotated[
        bool, Option("--prefetch", help="Put pretrained models in the store, for offline nodes.")
    ] = False,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    workers: options.Workers = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Try on every node what a long run will need."""
    resolved, opened = resolve(preset or DEFAULT_PRESET, config, settings or []), Store(store)
    refuse_unread(keys_of(settings or []), [resolved])
    require_ray()
    outside = (system.weights for system in from_outside(opened, resolved.evaluate))
    bases = [*bases_of(resolved, opened).values(), *filter(None, outside)]
    address, healthy = check_address(ray), True
    with (
        logged(opened, f"doctor-{runs.new_run_id()}"),
        Cluster(opened, workers, address) as cluster,
    ):
        labeller, zero_stage = resolved.extract.labeller, resolved.train.zero_stage
        for finding in examine(cluster, labeller, bases, zero_stage, prefetch):
            healthy &= finding.ok
            if as_json:
                terminal.json([finding._asdict()])
            else:
                verdict = "ok" if finding.ok else "FAILED"
                terminal.print(f"{verdict:6} {finding.check:10} {finding.node}: {finding.detail}")
    if not healthy:
        raise typer.Exit(1)
