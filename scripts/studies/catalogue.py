"""The study of editors: a comparison, run afresh or read from a meta-case base."""

import math
import statistics
import sys
from dataclasses import replace

import pandas as pd

from cbr.reasoners.reasoning import MAJORITY
from cbr.runtime.runner import Workers
from metacase.base.metacases import MetaCase, MetaCaseBase
from metacase.comparison.running import Runs, table_of
from metacase.retain.datasets import DataSet
from metacase.retain.scoring import Protocol
from metacbr.comparing import Comparison, compare
from studies.output import Output

_FOLDER = "editors"


def run_catalogue(
    output: Output,
    sets: list[DataSet],
    editors: list[str] | None,
    protocol: Protocol,
    workers: Workers,
) -> None:
    """Compare some editors, or all, on the data sets."""
    comparison = compare(
        sets,
        editors,
        output.folder / _FOLDER,
        splits=protocol.splits,
        max_rows=protocol.max_rows,
        random_state=protocol.seed,
        jobs=workers.jobs,
        scheduler=workers.scheduler,
    )
    _show(output, comparison)


def read_catalogue(output: Output, meta: MetaCaseBase) -> None:
    """Compare the editors by their stored outcomes."""
    alike = _like_with_like(meta)
    print(f"Of {len(meta)} meta-cases, {len(alike)} share a metric and a protocol, and are used.")
    comparison = Comparison(_stored_runs(alike), "harmonic")
    comparison.save(output.folder / _FOLDER)
    _show(output, comparison)


def _stored_runs(meta: MetaCaseBase) -> Runs:
    rows = [
        {"dataset": case.dataset, "editor": editor, "split": case.split, **outcome}
        for case in meta.cases
        for editor, outcome in case.outcomes.items()
    ]
    attributes = pd.Series({case.dataset: case.attributes for case in meta.cases})
    return Runs(
        task=meta.cases[0].task,
        editors=meta.choices,
        datasets=attributes.to_frame("attributes").rename_axis("dataset"),
        outcomes=table_of(rows),
    )


def _like_with_like(meta: MetaCaseBase) -> MetaCaseBase:
    """Leave out tuned candidates, curves, other metrics, and the draws of another size."""
    metric = statistics.mode(case.metric for case in meta.cases)
    last_split = meta.settings.get("seed", 0) + meta.settings.get("splits", math.inf)
    alike = meta.where(lambda case: case.metric == metric and case.split < last_split)
    return replace(alike, cases=tuple(map(_untuned, alike.cases)))


def _untuned(case: MetaCase) -> MetaCase:
    results = {
        candidate: outcome
        for candidate, outcome in case.results.items()
        if (candidate.similarity, candidate.k, candidate.reasoner.vote) == (None, case.k, MAJORITY)
        if candidate.keep is None
    }
    return replace(case, results=results)


def _show(output: Output, comparison: Comparison) -> None:
    table = comparison.summary.sort_values("harmonic", ascending=False)
    table["milliseconds"] = 1000 * table["seconds"]
    table = table[["deleted", "accuracy", "balanced_accuracy", "harmonic", "milliseconds", "rank"]]
    output.table("editors", f"Editors on {len(comparison.scores)} data sets, no guards", table, 1)
    output.plot("editors", comparison.figures["tradeoff"])
    print(f"{comparison.verdict}. The tests and the diagram are in {output.folder / _FOLDER}.")
    for warning in comparison.warnings:
        print(warning, file=sys.stderr)
