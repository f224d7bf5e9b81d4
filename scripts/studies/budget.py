"""Whether ``--max-loss`` keeps its promise, on families that the meta-case base lacks."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from cbr.reasoning import Reasoning
from maintenance import scoring
from maintenance.usable import check_usable
from metacase.retain.datasets import DataSet
from metacase.retain.metacases import MetaCaseBase
from metacase.retain.runner import Workers, run_each
from studies.output import Output
from studies.splits import kept_by_maintain, yardstick_splits

_K, _BUDGET, _LARGE, _TOO_MUCH = 3, 1, 500, 2.5


def _on_dataset(meta: MetaCaseBase, seed: int, dataset: DataSet) -> dict[str, float]:
    cases, figures = dataset.load(), []
    check_usable(cases, 10)
    unseen = meta.where(lambda case: case.family != dataset.family)
    for split in yardstick_splits(cases, seed):
        kept = kept_by_maintain(split.base, max_loss=_BUDGET, meta=unseen, random_state=seed)
        before, after = (
            scoring.score(split, each, Reasoning(k=_K)) for each in (np.ones_like(kept), kept)
        )
        figures.append((after["deleted"], before["accuracy"] - after["accuracy"]))
    deleted, loss = np.mean(figures, axis=0)
    return {"rows": len(cases), "deleted": deleted, "loss": loss}


def run_budget(
    output: Output, sets: list[DataSet], meta: MetaCaseBase, seed: int, workers: Workers
) -> None:
    """Write what a budget of one point deletes, and what it truly loses."""
    job, folder = partial(_on_dataset, meta, seed), output.checkpoints
    settings = [seed, [case.key for case in meta.cases], meta.choices]
    run = run_each(job, sets, label="budget", settings=settings, folder=folder, workers=workers)
    output.failures(run)
    table = pd.DataFrame(run.results).T.rename_axis("dataset")
    output.table("budget_by_dataset", None, table)
    large = table["loss"][table["rows"] >= _LARGE]
    p = wilcoxon(table["loss"] - _BUDGET, alternative="less").pvalue
    figures = {
        "mean deleted %": table["deleted"].mean(),
        "mean true loss": table["loss"].mean(),
        "p for losses below the budget": p,
        f"sets of {_LARGE} rows or more": len(large),
        f"of those, losing over {_TOO_MUCH} points": (large > _TOO_MUCH).sum(),
    }
    summary = pd.Series(figures).rename_axis("figure").to_frame("value")
    output.table("budget", f"--max-loss {_BUDGET} on {len(table)} unseen data sets", summary, 3)
