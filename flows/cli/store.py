"""Commands that inspect and maintain a store, and check a cluster."""

from collections import Counter
from typing import Annotated, Any

import duckdb
import typer
from rich import filesize
from typer import Argument, Option

from flows.cli import options
from flows.cli.execution import logged, rerun_command, resume_command
from flows.cli.progress import live_display, stage_row
from flows.cli.terminal import terminal
from flows.config import keys_of, resolve
from flows.preflight import bases_of
from flows.presets import DEFAULT_PRESET
from flows.unread_keys import refuse_unread
from storage import artifacts, runs, views
from storage.folders import folder_of
from storage.gc import collect
from storage.records import Manifest
from storage.store import CorruptArtifactError, Store
from storage.verify import Damage, find_damage
from tasks.config import EVALUATION_VERSION, REPORT_VERSION, SAMPLE_VERSION
from tasks.evaluate.systems import external_systems
from tasks.runtime.cluster import Cluster, check_address, require_ray
from tasks.runtime.display import summary
from tasks.runtime.doctor import examine
from thenwhat.errors import InputError

_MAX_TABLE_ROWS = 1000
# An artifact from an older version of these stages cannot be rebuilt by today's code.
_STAGE_VERSIONS = {
    "sample": SAMPLE_VERSION,
    "evaluate": EVALUATION_VERSION,
    "report": REPORT_VERSION,
}


def status(
    run_id: options.RunId = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Show each stage of the newest run, and how to resume it."""
    opened = Store.existing(store)
    run = runs.find_run(opened, run_id)
    stages = [(entry, _manifest(opened, entry)) for entry in run.stages]
    log, command = opened.path(runs.log_path(run.id)), resume_command(opened, run)
    if as_json:
        advice = {state: {"log": log, "command": command} for state in ("failed", "paused")}
        terminal.json(
            stage_row(entry, manifest) | advice.get(entry.state, {}) for entry, manifest in stages
        )
        return
    terminal.print(f"Run {run.id}" + (f", version {run.version}\n" if run.version else "\n"))
    terminal.table(
        ["stage", "state", "artifact", "result"],
        [
            [entry.label, entry.state, entry.artifact, _result(manifest, run)]
            for entry, manifest in stages
        ],
    )
    terminal.print()
    for entry, manifest in stages:
        if entry.error:
            terminal.print(f"{entry.label} failed: {entry.error}")
        elif manifest and entry.system:
            terminal.print(f"{entry.system}: {opened.path(folder_of(manifest))}")
    if run.error and not any(entry.error for entry in run.stages):
        terminal.print(f"The run failed between stages: {run.error}")
    terminal.print(f"Log: {log}")
    if command:
        terminal.print(f"To resume: {command}")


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
    lines += (f"dropped, {reason}: {count:,}" for reason, count in manifest.drops.items() if count)
    if manifest.commit != run.commit:
        lines.append(f"built by other code ({manifest.commit or manifest.libraries['thenwhat']})")
    return "\n".join(lines)


def sql(
    query: Annotated[str, Argument(metavar="QUERY", help="A DuckDB query.")],
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Query the newest run's tables with SQL.

    They are documents, problems, events, set_aside, chains, predictions and scores.
    """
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
            terminal.table(columns, result.fetchmany(_MAX_TABLE_ROWS))
            if result.fetchone():
                terminal.note(f"These are the first {_MAX_TABLE_ROWS:,} rows; --json prints all.")
    except duckdb.Error as error:
        raise InputError(str(error).split("\n\nLINE")[0]) from None


def verify(store: options.StoreUrl = options.DEFAULT_STORE, as_json: options.Json = False) -> None:
    """Check the store for corrupt or missing files.

    It reads every record, and every file that a version, a model name or the newest results
    need, and says how to repair what is wrong.
    """
    opened = Store.existing(store)
    rows = [
        {
            "path": damage.path,
            "flaw": damage.reason,
            "stage": damage.stage,
            "run": damage.run,
            "repair": _repair(opened, damage),
        }
        for damage in find_damage(opened)
    ]
    if as_json:
        terminal.json(rows)
    else:
        _show_by_repair(rows)
    if rows:
        raise typer.Exit(1)
    terminal.note("Every file is intact.")


def _show_by_repair(rows: list[dict[str, Any]]) -> None:
    for repair in dict.fromkeys(row["repair"] for row in rows):
        for row in rows:
            if row["repair"] == repair:
                terminal.print(f"{row['path']}: {row['flaw']}")
        terminal.print(f"  To repair: {repair}")


def _repair(store: Store, damage: Damage) -> str:
    newest = _STAGE_VERSIONS.get(damage.stage or "", 0)
    if damage.stage and damage.run and (damage.stage_version or newest) >= newest:
        return rerun_command(store, damage.stage, damage.run)
    lost = "restore it from a backup, or remove what needs it; no recorded run can rebuild it"
    return damage.repair or lost


def gc(
    keep_versions: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep only the newest N versions, not all.")
    ] = None,
    min_age: Annotated[
        float, Option(min=0, metavar="HOURS", help="Keep any file that is younger than this.")
    ] = 24,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would be removed.")] = False,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Free disk space by removing what the store no longer needs.

    It keeps all that a model name, a kept version or a run needs, and any file of your own.
    """
    garbage = collect(Store.existing(store), keep_versions, min_age * 3600, dry_run)
    if garbage.blocked_by:
        terminal.note(
            f"Nothing is removed while the run {garbage.blocked_by} is active, since it may reuse "
            "any file. Try again when it has ended."
        )
        return
    if as_json:
        terminal.json({"path": path, "size": size} for path, size in garbage.files.items())
    elif garbage.files:
        counts: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for path, size in garbage.files.items():
            counts[folder := path.partition("/")[0]] += 1
            sizes[folder] += size
        terminal.table(
            ["folder", "files", "size"],
            ([name, count, filesize.decimal(sizes[name])] for name, count in counts.items()),
        )
    verb = "Would remove" if dry_run else "Removed"
    terminal.note(
        f"{verb} {len(garbage.files):,} files, {filesize.decimal(sum(garbage.files.values()))}."
    )


def doctor(
    prefetch: Annotated[
        bool, Option("--prefetch", help="Copy pretrained models to the store, for offline nodes.")
    ] = False,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    workers: options.Workers = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Check that every node has what a long run will need."""
    resolved, opened = resolve(preset or DEFAULT_PRESET, config, settings or []), Store(store)
    refuse_unread(keys_of(settings or []), [resolved])
    require_ray()
    external = (system.weights for system in external_systems(opened, resolved.evaluate))
    bases = [*bases_of(resolved, opened).values(), *filter(None, external)]
    address, healthy = check_address(ray), True
    with (
        logged(opened, f"doctor-{runs.new_run_id()}"),
        live_display("check the nodes"),
        Cluster(opened, workers, address) as cluster,
    ):
        labeller, zero_stage = resolved.extract.backend, resolved.train.zero_stage
        for finding in examine(cluster, labeller, bases, zero_stage, prefetch):
            healthy &= finding.ok
            if as_json:
                terminal.json([finding._asdict()])
            else:
                verdict = "ok" if finding.ok else "FAILED"
                terminal.print(f"{verdict:6} {finding.check:10} {finding.node}: {finding.detail}")
    if not healthy:
        raise typer.Exit(1)
