"""How well ``--tune`` chooses, on families that the meta-case base lacks."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cbr.cases.split import Split
from cbr.evaluation import scoring
from cbr.runtime.runner import Workers
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import Candidate
from metacase.retain.datasets import DataSet
from metacase.retrieve.tuning import SIMILARITIES_TRIED, with_best_rules
from metacase.revise.evidence import evaluate
from studies.output import Output
from studies.running import run_each
from studies.splits import Choices, reported_half, without_its_family, yardstick_splits
from studies.statistics import compare

_SINGLE = "best single candidate"


def _best_on_average(choices: Choices) -> list[Candidate]:
    """Return the candidates in the order of their mean score on the other families."""
    selector = choices.chooser.selector
    scores = selector.past_scores(selector.pool)
    tabular = scores[[case.metric != "cosine" for case in selector.meta.cases]]
    return list(tabular.mean().dropna().sort_values(ascending=False, kind="stable").index)


def _on_split(meta: MetaCaseBase, seed: int, split: Split, is_first: bool) -> dict[str, Any]:
    choices = Choices(split, tune=True, aggressive=True, meta=meta, random_state=seed)
    assert choices.advice is not None
    usual = _best_on_average(choices)
    only_tuning = Choices(
        split, tune=True, editors="none", aggressive=True, meta=meta, random_state=seed
    )
    figures: dict[str, Any] = {
        "maintain": choices.as_maintain(),
        "retrieval alone": choices.always(choices.advice.candidates[0]),
        "fixed shortlist": choices.among(with_best_rules(usual)[:SIMILARITIES_TRIED]),
        _SINGLE: choices.always(usual[0]),
        "every case, maintain": only_tuning.as_maintain(),
        f"every case, {_SINGLE}": only_tuning.always(_best_on_average(only_tuning)[0]),
    }
    if is_first:  # The evidence costs as much as all the rest.
        chooser = choices.chooser
        delivered = chooser.deliver(chooser.choose(chooser.scheme.splitter.for_choice()))
        figures["reported"] = evaluate(chooser, delivered).after
    return figures


def _on_dataset(meta: MetaCaseBase, seed: int, count: int, dataset: DataSet) -> list[Any]:
    cases, unseen = dataset.load(), without_its_family(meta, dataset)
    check_usable(cases, 10)
    splits = enumerate(yardstick_splits(cases, seed, count))
    return [_on_split(unseen, seed, split, at == 0) for at, split in splits]


def run_tuning(
    output: Output, sets: list[DataSet], meta: MetaCaseBase, seed: int, count: int, workers: Workers
) -> None:
    """Write the choice beside simpler ones, with and without deletion, and the evidence's bias."""
    job, folder = partial(_on_dataset, meta, seed, count), output.checkpoints
    settings = [seed, count, [case.key for case in meta.cases], meta.choices]
    run = run_each(job, sets, label="tuning", settings=settings, folder=folder, workers=workers)
    output.failures(run)
    names = [name for name in next(iter(run.results.values()))[0] if name != "reported"]
    # By method, data set, split and figure.
    figures = np.array([[[s[name] for s in r] for r in run.results.values()] for name in names])
    deleted, accuracy = np.moveaxis(figures, 3, 0)
    by_dataset = {
        figure: pd.DataFrame(values.mean(axis=2).T, list(run.results), names)
        for figure, values in (
            ("deleted", deleted),
            ("accuracy", accuracy),
            ("harmonic", scoring.harmonic_mean(deleted, accuracy)),
        )
    }
    output.table("tuning_by_dataset", None, by_dataset["accuracy"].rename_axis("dataset"))
    editing, keeping = names[:4], names[4:]
    table = compare(by_dataset["harmonic"][editing], _SINGLE).assign(
        deleted=by_dataset["deleted"].mean(),
        accuracy=by_dataset["accuracy"].mean(),
        second_half=by_dataset["harmonic"].reindex(reported_half(sets)).mean(),
    )
    output.table("tuning", f"--tune on {len(run.results)} unseen sets: harmonic mean", table, 3)
    table = compare(by_dataset["accuracy"][keeping], keeping[1])
    table["second_half"] = by_dataset["accuracy"].reindex(reported_half(sets)).mean()
    output.table("tuning_only", "--editor none --tune: accuracy", table, 3)
    reported = np.mean([each[0]["reported"] for each in run.results.values()])
    bias = pd.Series({"reported": reported, "true": accuracy[0, :, 0].mean()}).rename_axis("figure")
    output.table("tuning_evidence", "Accuracy on the first split", bias.to_frame("mean"))
