"""Give the name `best` to a new model, if it does at least as well on held-out chains."""

from collections.abc import Collection
from statistics import fmean

from storage import leases, names
from storage.records import Manifest
from tasks.config import EvaluateConfig
from tasks.evaluate import systems
from tasks.evaluate.cells import ExampleSet, predict
from tasks.runtime.run import Run
from tasks.train.retraining import held_out_but_learnt
from thenwhat.benchmarks import HELD_OUT


def promote(
    run: Run, report: Manifest, models: list[Manifest], dataset: Manifest, config: EvaluateConfig
) -> None:
    """The current best is rescored on the new chains: scores on other chains do not compare."""
    held_out = {HELD_OUT: ExampleSet(dataset.files[HELD_OUT])}

    def score(model: Manifest, excluded: Collection[str] = ()) -> float | None:
        output = predict(run, systems.trained(run.store, model), held_out, config)
        rows = run.store.read_rows(output.files.get("predictions", []))
        accuracies = [row["pairwise_accuracy"] for row in rows if row["example_id"] not in excluded]
        return 100 * fmean(accuracies) if accuracies else None

    with leases.hold(run.store, names.BEST):
        challenger = max(models, key=lambda model: score(model) or 0)
        champion = names.named_model(run.store, names.BEST)
        if champion and champion.digest == challenger.digest:
            return
        if not names.may_take_name(challenger, champion):
            return run.display.note("best stays: this model is only a smoke test.")
        if champion and names.may_take_name(champion, challenger):
            leaked = held_out_but_learnt(run.store, champion, dataset)
            new, old = score(challenger, leaked), score(champion, leaked)
            if new is None or old is None:
                return run.display.note("best stays: there are no held-out chains to judge by.")
            if new < old:
                return run.display.note(f"best stays: held-out {new:.1f} is below its {old:.1f}.")
        names.name_model(run.store, names.BEST, challenger)
        run.display.note(f"best is now {challenger.config['model']} of {run.record.version}.")
