"""How well ``recommend`` and ``maintain`` choose, on families that the meta-case base lacks."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Mask
from cbr.casebase import Split
from cbr.ordering import canonical_order
from cbr.reasoning import Reasoning
from cbr.targets import CLASSIFICATION
from maintenance import scoring
from maintenance.context import Context
from maintenance.editor import edit
from maintenance.guarded_editing import guarded_edit
from maintenance.guards import Guards
from maintenance.usable import check_usable
from metacase.candidates import catalogue
from metacase.retain.datasets import DataSet
from metacase.retain.metacases import MetaCaseBase
from metacase.retain.runner import Workers, run_each
from metacase.retrieve.advice import SHORTLIST
from metacbr import maintain, recommend
from studies.output import Output, bars
from studies.splits import bare_editors, kept_by_maintain, yardstick_splits
from studies.statistics import compare

_K = 3


def _on_dataset(pool: list[str], meta: MetaCaseBase, seed: int, dataset: DataSet) -> dict[str, Any]:
    cases = dataset.load()
    check_usable(cases, 10)
    unseen = meta.where(lambda case: case.family != dataset.family)
    splits = [_on_split(pool, unseen, seed, split) for split in yardstick_splits(cases, seed)]
    return {"splits": splits}


def _on_split(pool: list[str], meta: MetaCaseBase, seed: int, split: Split) -> dict[str, Any]:
    """Return (deleted, accuracy) for each editor and each way to choose one."""
    cases = split.base
    order = canonical_order(cases, seed)
    ordered, back = cases.shuffled(order), np.argsort(order)
    guards = Guards(_K // 2 + 1, np.zeros(len(cases), dtype=bool))

    def figures(kept: Mask) -> list[float]:
        score = scoring.score(split, kept, Reasoning(k=_K))
        return [score["deleted"], score["accuracy"]]

    def chosen(editors: list[str]) -> list[float]:
        return figures(kept_by_maintain(cases, editors=editors, meta=meta, random_state=seed))

    everything = bare_editors([*pool, *catalogue(CLASSIFICATION, _K)], seed)
    guarded = {
        n: figures(guarded_edit(e, ordered, Context(guards=guards)).kept[back])
        for n, e in everything.items()
    }
    bare = {name: figures(edit(editor, cases)) for name, editor in bare_editors(pool, seed).items()}
    result = maintain(cases, meta=meta, random_state=seed)
    past = scoring.harmonic_mean(meta.outcomes("deleted"), meta.outcomes("accuracy")).mean()
    return {
        "guarded": guarded,
        "bare": bare,
        "maintain in pool": chosen(pool),
        "recommend": bare[recommend(cases, pool, meta=meta, random_state=seed).best],
        "maintain": figures(np.isin(cases.rows, result.kept)),
        "retrieval alone": guarded[result.trials["editor"][0]],
        "fixed shortlist": chosen(list(past.nlargest(SHORTLIST).index)),
        "reported": [result.accuracy_before, result.accuracy_after],
        "whole": figures(np.ones(len(cases), dtype=bool)),
    }


def run_selection(
    output: Output,
    sets: list[DataSet],
    pool: list[str],
    meta: MetaCaseBase,
    seed: int,
    workers: Workers,
) -> None:
    """Write the tables of the selectors, and of the bias of the evidence."""
    job, folder = partial(_on_dataset, pool, meta, seed), output.checkpoints
    settings = [pool, seed, [case.key for case in meta.cases], meta.choices]
    run = run_each(job, sets, label="selection", settings=settings, folder=folder, workers=workers)
    output.failures(run)
    splits = [each["splits"] for each in run.results.values()]

    def figures(*keys: str) -> np.ndarray:
        """Return an array by data set, split and figure."""
        return np.array(
            [[s[keys[0]][keys[1]] if keys[1:] else s[keys[0]] for s in r] for r in splits]
        )

    def harmonic(*keys: str) -> np.ndarray:
        return scoring.harmonic_mean(*np.moveaxis(figures(*keys), 2, 0))

    whole = list(splits[0][0]["guarded"])
    for key, title, kind, names, methods in (
        ("pool", "maintain among the pool, guards on", "guarded", pool, ["maintain in pool"]),
        ("recommend", "recommend alone among the pool, no guards", "bare", pool, ["recommend"]),
        (
            "catalogue",
            "The whole catalogue, guards on",
            "guarded",
            whole,
            ["maintain", "fixed shortlist", "retrieval alone"],
        ),
    ):
        singles = {name: harmonic(kind, name) for name in names}
        table = _beside_the_best(singles, {name: harmonic(name) for name in methods})
        about = (
            f"harmonic mean on {len(splits)} unseen data sets; wins and p against the best single"
        )
        output.table(f"choice_{key}", f"{title} ({about})", table, 3)
        output.plot(f"choice_{key}", bars(table["mean"], "harmonic mean", title))
    before = figures("whole")[..., 1].mean(axis=1)
    true = {"before": before, "after": figures("maintain")[..., 1].mean(axis=1)}
    bias = {}
    for (when, truth), reported in zip(
        true.items(), figures("reported").mean(axis=1).T, strict=True
    ):
        p = compare(pd.DataFrame({"reported": reported, "true": truth}), "true")["p"].iloc[0]
        bias[when] = {"reported": reported.mean(), "true": truth.mean(), "p": p}
    output.table("evidence", "Reported and true accuracy", pd.DataFrame(bias).T.rename_axis("when"))


def _beside_the_best(
    singles: dict[str, np.ndarray], methods: dict[str, np.ndarray]
) -> pd.DataFrame:
    scores = np.array(list(singles.values()))  # editor, data set, split
    best = int(scores.mean(axis=(1, 2)).argmax())
    elsewhere = (scores.sum(axis=2, keepdims=True) - scores).argmax(axis=0)
    single = f"best single: {list(singles)[best]}"
    columns = {
        "hindsight": scores.mean(axis=2).max(axis=0),
        "best on the other splits": np.take_along_axis(scores, elsewhere[None], 0)[0].mean(axis=1),
        **{name: each.mean(axis=1) for name, each in methods.items()},
        single: scores[best].mean(axis=1),
    }
    table = compare(pd.DataFrame(columns), single)
    gains = table["mean"] - table["mean"][single]
    return table.assign(**{"gap closed %": 100 * gains / (gains["hindsight"] or np.nan)})
