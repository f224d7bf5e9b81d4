"""Maintenance of numeric solutions, against a random sample of the same size."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import mask_of
from cbr.evaluation import scoring
from cbr.reasoners.plain import PlainReasoner
from cbr.runtime.runner import Workers
from cbr.solutions import REGRESSION
from metacase.base.store import shipped
from metacase.retain.datasets import DataSet
from studies.output import Output
from studies.running import run_each
from studies.splits import kept_by_maintain, yardstick_splits
from studies.statistics import compare

_LEAST_ROWS, _DRAWS, _K = 200, 10, 3


def _errors(seed: int, dataset: DataSet) -> dict[str, Any] | None:
    cases, rows = dataset.load(), []
    if len(cases) < _LEAST_ROWS:
        return None
    meta = shipped(REGRESSION).where(lambda case: case.family != dataset.family)
    for split in yardstick_splits(cases, seed):
        kept = kept_by_maintain(split.base, aggressive=True, meta=meta, random_state=seed)
        size, random = len(kept), np.random.default_rng(seed)
        samples = [mask_of(random.permutation(size)[: kept.sum()], size) for _ in range(_DRAWS)]
        judged = (kept | True, kept, *samples)
        errors = [PlainReasoner(k=_K).answers(split, each).losses.mean() for each in judged]
        nmse = np.array(errors) / split.truth.var()
        rows.append((scoring.percent_deleted(kept), nmse[0], nmse[1], nmse[2:].mean()))
    return dict(zip(["deleted", "all cases", "maintain", "random"], np.mean(rows, 0), strict=True))


def run_maintenance(output: Output, sets: list[DataSet], seed: int, workers: Workers) -> None:
    """Maintain each data set of 200 rows or more, with its family out of the meta-case base."""
    job, folder = partial(_errors, seed), output.checkpoints
    run = run_each(job, sets, label="maintenance", settings=seed, folder=folder, workers=workers)
    output.failures(run)
    table = pd.DataFrame({name: each for name, each in run.results.items() if each}).T
    if table.empty:
        print(f"\nNo data set has {_LEAST_ROWS} rows, so maintenance was not measured.")
        return
    output.table("maintenance_by_dataset", None, table.rename_axis("dataset"))
    errors = table.drop(columns="deleted")
    title = (
        f"Held-out NMSE of 3-NN on {len(table)} data sets; --aggressive deletes "
        f"{table['deleted'].mean():.1f}%. Wins and p are against a random sample of that size"
    )
    output.table("maintenance", title, compare(-errors, "random").assign(mean=errors.mean()), 3)
