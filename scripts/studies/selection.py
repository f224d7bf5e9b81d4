"""How well ``recommend`` and ``maintain`` choose, on families that the meta-case base lacks."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cbr.cases.split import Split
from cbr.evaluation import scoring
from cbr.reasoners.saved import SavedReasoner
from cbr.runtime.runner import Workers
from maintenance.editor import edit
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCaseBase
from metacase.retain.datasets import DataSet
from metacase.retrieve.advice import SHORTLIST
from studies.output import Output, bars
from studies.running import run_each
from studies.splits import (
    Choices,
    Figures,
    bare_editors,
    figures_of,
    without_its_family,
    yardstick_splits,
)
from studies.statistics import compare

_SINGLES = 5  # Of the whole catalogue, those that are best on average are run one by one.


def _on_dataset(
    pool: list[str], meta: MetaCaseBase, seed: int, count: int, dataset: DataSet
) -> list[dict[str, Any]]:
    cases, unseen = dataset.load(), without_its_family(meta, dataset)
    check_usable(cases, 10)
    past = scoring.harmonic_mean(meta.outcomes("deleted"), meta.outcomes("accuracy")).mean()
    bare = {str(each) for each in meta.candidates if not (each.similarity or each.keep)}
    best = [name for name in past.sort_values(ascending=False).index if name in bare][:_SINGLES]
    splits = yardstick_splits(cases, seed, count)
    return [_on_split(pool, best, unseen, seed, split) for split in splits]


def _on_split(
    pool: list[str], best: list[str], meta: MetaCaseBase, seed: int, split: Split
) -> dict[str, Any]:
    """Return the figures of each editor and each way to choose one, for the saved reasoner."""
    shared = {"meta": meta, "random_state": seed, "reasoner": "saved", "aggressive": True}
    in_pool, in_all = Choices(split, editors=pool, **shared), Choices(split, **shared)
    by_name = {str(each): each for each in in_all.chooser.selector.pool}

    def bare(name: str) -> Figures:
        kept = edit(bare_editors([name], seed)[name], split.base)
        score = figures_of(split, kept, SavedReasoner())
        return score["deleted"], score["accuracy"]

    def first(choices: Choices) -> Any:
        return (choices.advice.candidates if choices.advice else choices.shortlist)[0]

    unguarded = {name: bare(name) for name in pool}
    return {
        "pool": {str(each): in_pool.always(each) for each in in_pool.chooser.selector.pool},
        "bare": unguarded,
        "catalogue": {name: in_all.always(by_name[name]) for name in best},
        "maintain in pool": in_pool.as_maintain(),
        "recommend": unguarded[str(first(in_pool))],
        "maintain": in_all.as_maintain(),
        "retrieval alone": in_all.always(first(in_all)),
        "fixed shortlist": in_all.among([by_name[name] for name in best[:SHORTLIST]]),
    }


def run_selection(
    output: Output,
    sets: list[DataSet],
    pool: list[str],
    meta: MetaCaseBase,
    seed: int,
    count: int,
    workers: Workers,
) -> None:
    """Write each selector beside the best single editor, over ``count`` splits."""
    job, folder = partial(_on_dataset, pool, meta, seed, count), output.checkpoints
    settings = [pool, seed, count, [case.key for case in meta.cases], meta.choices]
    run = run_each(job, sets, label="selection", settings=settings, folder=folder, workers=workers)
    output.failures(run)
    results = list(run.results.values())

    def harmonic(*keys: str) -> np.ndarray:
        """Return an array by data set and split."""
        figures = [[s[keys[0]][keys[1]] if keys[1:] else s[keys[0]] for s in r] for r in results]
        return scoring.harmonic_mean(*np.moveaxis(np.array(figures), 2, 0))

    for key, title, kind, methods in (
        ("pool", "maintain among the pool, guards on", "pool", ["maintain in pool"]),
        ("recommend", "recommend alone among the pool, no guards", "bare", ["recommend"]),
        (
            "catalogue",
            "The whole catalogue, guards on",
            "catalogue",
            ["maintain", "fixed shortlist", "retrieval alone"],
        ),
    ):
        singles = {name: harmonic(kind, name) for name in results[0][0][kind]}
        table = _beside_the_best(singles, {name: harmonic(name) for name in methods})
        about = f"harmonic mean on {len(results)} unseen sets; wins and p against the best single"
        output.table(f"choice_{key}", f"{title} ({about})", table, 3)
        output.plot(f"choice_{key}", bars(table["mean"], "harmonic mean", title))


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
