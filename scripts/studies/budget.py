"""Whether ``--max-loss`` keeps its promise, on families that the meta-case base lacks."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from cbr.cases.casebase import CaseBase, Split
from cbr.runtime.runner import Workers
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCaseBase
from metacase.retain.datasets import DataSet, shuffled_rows
from studies.output import Output
from studies.running import run_each
from studies.splits import Choices, reported_half, without_its_family, yardstick_splits

BUDGET, TOO_MUCH = 1, 2.5
_LARGE = 500  # Rows.
_THIN, _TESTED, _LEAST_FOR_THIN = (50, 100, 200), 2000, 900
_OTHER_SEEDS = 100  # The shipped meta-cases have the first few.


def trials_of(cases: CaseBase, seed: int, count: int) -> Iterator[tuple[str, str, Split]]:
    """Yield the kind of run, its reasoner and its split. A few cases get a large test set."""
    for split in yardstick_splits(cases, seed, count):
        yield "60% of up to 1,000", "plain", split
        if len(cases) >= _LARGE:
            yield f"the same, {_LARGE} rows or more", "saved", split
    for size in _THIN if len(cases) >= _LEAST_FOR_THIN else ():
        for each in range(seed, seed + count):
            rows = shuffled_rows(len(cases), _OTHER_SEEDS + size + each, size + _TESTED)
            yield f"{size} cases", "plain", Split.of(cases, rows[:size], rows[size:])


def _on_dataset(
    meta: MetaCaseBase, seed: int, count: int, dataset: DataSet
) -> list[dict[str, object]]:
    cases, unseen, rows = dataset.load(), without_its_family(meta, dataset), []
    check_usable(cases, 10)
    for kind, reasoner, split in trials_of(cases, seed, count):
        if split.base.class_sizes.max() == len(split.base):
            continue
        choices = Choices(split, max_loss=BUDGET, reasoner=reasoner, meta=unseen, random_state=seed)
        deleted, after = choices.as_maintain()
        _, before = choices.always(choices.chooser.options.baseline)
        about = {"dataset": dataset.name, "cases": kind, "reasoner": reasoner}
        rows.append(about | {"deleted": deleted, "loss": before - after})
    return rows  # type: ignore[return-value]


def run_budget(
    output: Output, sets: list[DataSet], meta: MetaCaseBase, seed: int, count: int, workers: Workers
) -> None:
    """Write what a budget of one point deletes, and what it truly loses."""
    job, folder = partial(_on_dataset, meta, seed, count), output.checkpoints
    settings = [seed, count, [case.key for case in meta.cases], meta.choices]
    run = run_each(job, sets, label="budget", settings=settings, folder=folder, workers=workers)
    output.failures(run)
    runs = pd.DataFrame([row for rows in run.results.values() for row in rows])
    output.table("budget_by_run", None, runs)
    title = f"--max-loss {BUDGET} on {len(run.results)} unseen data sets"
    output.table("budget", title, _summary(runs))
    others = runs[runs["dataset"].isin(reported_half(sets))]
    output.table("budget_second_half", "The same, on every second family", _summary(others))


def _summary(runs: pd.DataFrame) -> pd.DataFrame:
    table = runs.groupby(["cases", "reasoner"], sort=False).agg(
        **{
            "runs": ("loss", "size"),
            "deleted %": ("deleted", "mean"),
            "mean true loss": ("loss", "mean"),
            f"% losing over {TOO_MUCH}": ("loss", lambda losses: 100 * (losses > TOO_MUCH).mean()),
            "worst": ("loss", "max"),
        }
    )
    return table.reset_index()
