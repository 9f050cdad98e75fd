"""Move the name `best`, but only to a model that does as well on held-out chains."""

from collections.abc import Collection
from statistics import fmean

from storage import leases, names
from storage.records import Manifest
from tasks import systems
from tasks.cells import ExampleSet, predict
from tasks.config import EvaluateConfig
from tasks.retraining import held_out_but_learnt
from tasks.run import Run
from thenwhat.benchmarks import HELD_OUT


def promote(
    run: Run, report: Manifest, models: list[Manifest], dataset: Manifest, config: EvaluateConfig
) -> None:
    """The holder is scored on the new chains too, since scores on other chains do not compare."""
    held_out = {HELD_OUT: ExampleSet(dataset.files[HELD_OUT])}

    def score(model: Manifest, without: Collection[str] = ()) -> float | None:
        made = predict(run, systems.trained(run.store, model), held_out, config)
        rows = run.store.read_rows(made.files.get("predictions", []))
        shares = [row["pairwise_accuracy"] for row in rows if row["example_id"] not in without]
        return 100 * fmean(shares) if shares else None

    with leases.hold(run.store, names.BEST):
        challenger = max(models, key=lambda model: score(model) or 0)
        holder = names.named_model(run.store, names.BEST)
        if holder and holder.digest == challenger.digest:
            return
        if not names.may_take_name(challenger, holder):
            return run.display.note("best stays: this model is only a smoke test.")
        if holder and names.may_take_name(holder, challenger):
            unfair = held_out_but_learnt(run.store, holder, dataset)
            new, old = score(challenger, unfair), score(holder, unfair)
            if new is None or old is None:
                return run.display.note("best stays: there are no held-out chains to judge by.")
            if new < old:
                return run.display.note(f"best stays: held-out {new:.1f} is below its {old:.1f}.")
        names.name_model(run.store, names.BEST, challenger)
        run.display.note(f"best is now {challenger.config['model']} of {run.record.version}.")
