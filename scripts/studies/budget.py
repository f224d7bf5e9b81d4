"""Whether the default keeps its limits, on families that the meta-case base lacks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.runtime.runner import Workers
from metacase import cycle
from metacase.base.metacases import MetaCaseBase
from metacase.options import Options
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retrieve.recommending import recommend
from metacase.revise.choice import Choice, Chooser
from studies.deployment import fitted_in_scikit_learn
from studies.output import Output
from studies.running import run_each
from studies.splits import reported_half, without_its_family
from studies.statistics import compare

HALF, MAINTAIN = "half", "maintain"
RETRIEVAL, EVERY_TRIAL = "retrieval", "no retrieval, every candidate"
_LEAST_ROWS, _MOST_CASES, _MOST_TESTED = 900, 1500, 3000
_LEAST_ROWS_OF_NUMBERS = 400  # There are few large regression sets.
_THIN, _OTHER_SEEDS = (50, 100, 200), 100  # The shipped meta-cases have the first few seeds.
_TOO_MUCH, _LEAST_IN_A_CLASS = 2.5, 10


def draws(cases: CaseBase, seed: int) -> Iterator[tuple[str, Split]]:
    """Yield a case base of half the rows, and then three of a few, each with its test cases."""
    if len(cases) < (_LEAST_ROWS if cases.solutions.has_classes else _LEAST_ROWS_OF_NUMBERS):
        return
    sizes = {HALF: (min(len(cases) // 2, _MOST_CASES), seed)}
    sizes |= {str(size): (size, _OTHER_SEEDS + size + seed) for size in _THIN}
    for name, (size, shuffle) in sizes.items():
        rows = shuffled_rows(len(cases), shuffle, size + _MOST_TESTED)
        yield name, Split.of(cases, rows[:size], rows[size:])


def harm_in_use(split: Split, kept: Ints) -> dict[str, float]:
    """Return what scikit-learn's 3-NN loses when it has only the kept cases."""
    models = [
        fitted_in_scikit_learn(split.base, each)
        for each in (np.arange(len(split.base)), np.sort(kept))
    ]
    queries, figures = split.held_out.values, {"deleted": 100 - 100 * len(kept) / len(split.base)}
    if not split.base.solutions.has_classes:
        before, after = (r2_score(split.truth, each.predict(queries)) for each in models)
        return figures | {"loss": 100 * (before - after)}
    truth = split.held_out.labels.astype(str)
    before, after = (each.predict(queries) == truth for each in models)
    right = pd.DataFrame({"before": before, "after": after, "cases": 1}).groupby(truth).sum()
    lost = right["before"] - right["after"]
    if len(right) == 2:
        is_first = truth == models[0].classes_[0]
        before, after = (roc_auc_score(is_first, m.predict_proba(queries)[:, 0]) for m in models)
        figures["AUC loss"] = 100 * (before - after)
    return figures | {
        "loss": 100 * lost.sum() / len(truth),
        "balanced loss": 100 * (lost / right["cases"])[right["cases"] >= _LEAST_IN_A_CLASS].mean(),
        "collapses": float(((lost > right["before"] / 3) & (lost >= _LEAST_IN_A_CLASS)).any()),
    }


def _on_split(
    split: Split, meta: MetaCaseBase, seed: int, with_rivals: bool
) -> Iterator[dict[str, Any]]:
    options = Options(meta=meta, random_state=seed)
    chooser, order = cycle.chooser_for(split.base, options)
    attempt = cycle.attempt(chooser)
    about: dict[str, Any] = {"method": MAINTAIN, "editor": str(attempt.delivered.candidate)}
    about |= {"reported loss": attempt.evidence.loss}
    if deletable := recommend(split.base, options).deletable:
        about |= deletable._asdict()
    yield about | harm_in_use(split, order[attempt.delivered.edit.kept])
    if not with_rivals:
        return
    for editor in dict.fromkeys(str(each.editor) for each in chooser.selector.pool if each.keep):
        alone, _ = cycle.chooser_for(split.base, replace(options, editors=editor, max_loss=1))
        alone.trials = chooser.trials  # The folds are the same, so no edit is made twice.
        kept = cycle.attempt(alone).delivered.edit.kept
        yield {"method": editor} | harm_in_use(split, order[kept])
    for method, choice in _first_choices(chooser).items():
        kept = chooser.deliver(choice).edit.kept
        yield {"method": method, "trials": len(choice.trials)} | harm_in_use(split, order[kept])


def _first_choices(chooser: Chooser) -> dict[str, Choice]:
    """Return the choice with retrieval and without, before any check."""
    training, pool = chooser.scheme.splitter.for_choice(), chooser.selector.pool
    return {
        RETRIEVAL: chooser.choose(training),
        EVERY_TRIAL: chooser.among(pool, training, None),
        "no retrieval, every second candidate": chooser.among(pool[::2], training, None),
    }


def _on_dataset(meta: MetaCaseBase, seed: int, dataset: DataSet) -> list[dict[str, Any]]:
    cases, unseen = dataset.load(), without_its_family(meta, dataset)
    return [
        {"dataset": dataset.name, "cases": name, **row}
        for name, split in draws(cases, seed)
        if np.ptp(split.base.targets) > 0
        for row in _on_split(split, unseen, seed, with_rivals=name == HALF)
    ]


def run_budget(
    output: Output, sets: list[DataSet], meta: MetaCaseBase, seed: int, workers: Workers
) -> None:
    """Write what the default deletes and what it truly loses, and how well that was forecast."""
    job, folder = partial(_on_dataset, meta, seed), output.checkpoints
    settings = [seed, [case.key for case in meta.cases], meta.choices]
    run = run_each(job, sets, label="budget", settings=settings, folder=folder, workers=workers)
    output.failures(run)
    runs = pd.DataFrame([row for rows in run.results.values() for row in rows])
    if runs.empty:
        print("\nNo data set is large enough to show harm, so the default was not measured.")
        return
    output.table("budget_by_run", None, runs)
    is_second = runs["dataset"].isin(reported_half(sets))
    parts = {"all": runs, "first": runs[~is_second], "second": runs[is_second]}
    parts = {name: part for name, part in parts.items() if len(part)}
    for key, title, summary in (
        ("budget", "The default, on unseen families", _harm),
        ("choice_sizes", "Deleted %; wins and p are against the best single editor", _choosing),
        ("retrieval", "First choices; wins and p are for the share deleted", _retrieving),
        ("forecast", "The forecast of what the default deletes", _forecasts),
    ):
        tables = {name: summary(part) for name, part in parts.items()}
        output.table(key, title, pd.concat(tables, names=["families"]))


def _harm(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby(["cases", "method"], sort=False)
    means = [name for name in ("deleted", "loss", "balanced loss", "AUC loss") if name in runs]
    table = groups[[*means, "reported loss"]].mean().assign(runs=groups.size())
    table[f"lose over {_TOO_MUCH}"] = groups["loss"].agg(lambda losses: (losses > _TOO_MUCH).sum())
    table["worst"] = groups["loss"].max()
    return table.assign(collapses=groups["collapses"].sum()) if "collapses" in runs else table


def _deleted(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["cases"] == HALF].pivot(index="dataset", columns="method", values="deleted")


def _choosing(runs: pd.DataFrame) -> pd.DataFrame:
    deleted = _deleted(runs[runs["trials"].isna()]).fillna(0)
    return compare(deleted, str(deleted.drop(columns=MAINTAIN).mean().idxmax()))


def _retrieving(runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs[runs["trials"].notna()]
    means = runs.groupby("method")[["trials", "loss"]].mean()
    return means.join(compare(_deleted(runs), EVERY_TRIAL)).rename(columns={"mean": "deleted"})


def _forecasts(runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs[runs["method"] == MAINTAIN]
    rows = {}
    for name, part in {HALF: runs[runs["cases"] == HALF], "every size": runs}.items():
        deleted = part["deleted"]
        rows[name] = {
            "mean error": (part["expected"] - deleted).abs().mean(),
            "the best constant's": (deleted.median() - deleted).abs().mean(),
            "% in the range": 100 * deleted.between(part["low"] - 0.5, part["high"] + 0.5).mean(),
        }
    return pd.DataFrame(rows).T.rename_axis("cases")
