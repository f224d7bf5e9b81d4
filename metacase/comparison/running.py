"""Running bare editors on the splits of many data sets, as ``learn`` does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypedDict

import pandas as pd

from cbr.cases.casebase import CaseBase, Split
from cbr.errors import InputError
from cbr.evaluation.scoring import harmonic_mean
from cbr.evaluation.splits import training_and_held_out
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCaseBase, Outcome
from metacase.candidates import Candidate
from metacase.comparison.saved import Saved, Store, key_of, key_of_data, key_of_method
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retain.learning import Protocol
from metacase.retain.outcomes import outcome_of
from metacase.retain.reuse import plug_in_code
from metacase.retain.runner import Workers, run_each

_LEAST_CASES = 6
_FIGURES = ["deleted", "accuracy", "balanced_accuracy", "seconds"]


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An editor that failed on a data set or, with no editor, a data set that was of no use."""

    dataset: str
    editor: str | None
    message: str


@dataclass(frozen=True, kw_only=True)
class Runs:
    """What the editors made of the data sets."""

    task: str
    editors: list[str]
    datasets: pd.DataFrame  # The cases, attributes and target of each that could be used.
    outcomes: pd.DataFrame  # One row for each data set, editor and split.
    failures: list[Failure] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    reused: int = 0  # Pairs of a data set and an editor.


class _Report(TypedDict):
    """What a worker sends back about one data set."""

    about: dict[str, object]
    keys: dict[str, str]  # By editor.
    new: Saved
    failures: dict[str, str]  # By editor.


def run_editors(
    sets: Sequence[DataSet],
    candidates: Sequence[Candidate],
    *,
    task: str,
    protocol: Protocol,
    workers: Workers,
    store: Store,
) -> Runs:
    """Run what the store lacks. Each data set is saved as soon as it is finished."""
    methods = [(candidate, key_of_method(candidate, protocol)) for candidate in candidates]
    store.prepare()
    saved = {each.name: store.load(each.name) for each in sets}
    job = partial(_on_dataset, methods, protocol, {name: set(each) for name, each in saved.items()})
    run = run_each(
        job,
        sets,
        label="comparing",
        workers=workers,
        finished=lambda name, report: store.add(name, report["new"]),
        code=plug_in_code(candidates),
    )
    reports: dict[str, _Report] = run.results
    failures = [Failure(dataset=name, editor=None, message=m) for name, m in run.failures.items()]
    rows, reused = [], 0
    for name, report in reports.items():
        known = saved[name] | report["new"]
        for editor, key in report["keys"].items():
            reused += key in saved[name]
            for split, outcome in enumerate(known.get(key, []), protocol.seed):
                rows.append({"dataset": name, "editor": editor, "split": split, **outcome})
        for editor, message in report["failures"].items():
            failures.append(Failure(dataset=name, editor=editor, message=message))
    if not rows:
        reasons = list(dict.fromkeys(each.message for each in failures))
        raise InputError("Nothing could be compared. " + " ".join(reasons[:3]))
    return Runs(
        task=task,
        editors=list(map(str, candidates)),
        datasets=_by_dataset({name: report["about"] for name, report in reports.items()}),
        outcomes=_table(rows),
        failures=failures,
        cautions=run.warnings,
        reused=reused,
    )


def stored_runs(meta: MetaCaseBase) -> Runs:
    """Return the outcomes that a meta-case base of one task holds."""
    rows = [
        {"dataset": case.dataset, "editor": editor, "split": case.split, **outcome}
        for case in meta.cases
        for editor, outcome in case.outcomes.items()
    ]
    return Runs(
        task=meta.cases[0].task,
        editors=meta.choices,
        datasets=_by_dataset(
            {case.dataset: {"attributes": case.attributes} for case in meta.cases}
        ),
        outcomes=_table(rows),
    )


def _by_dataset(about: Mapping[str, Mapping[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(list(about.values()), index=pd.Index(list(about), name="dataset"))


def _table(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["dataset", "editor", "split", *_FIGURES])
    return table.assign(harmonic=harmonic_mean(table["deleted"], table["accuracy"]))


def _on_dataset(
    methods: Sequence[tuple[Candidate, str]],
    protocol: Protocol,
    saved: Mapping[str, Collection[str]],
    dataset: DataSet,
) -> _Report:
    cases = dataset.load()
    check_usable(cases, _LEAST_CASES)
    splits = list(splits_of(cases, protocol))
    about = {"cases": len(cases), "attributes": len(cases.table.names)}
    report = _Report(
        about=about | {"target": cases.origin and cases.origin.target},
        keys={},
        new={},
        failures={},
    )
    data = key_of_data(splits)
    for candidate, method in methods:
        key = report["keys"][str(candidate)] = key_of(data, method)
        if key not in saved[dataset.name]:
            try:
                report["new"][key] = [_outcome(candidate, each, protocol.seed) for each in splits]
            except InputError as error:
                report["failures"][str(candidate)] = str(error)
    return report


def _outcome(candidate: Candidate, split: Split, seed: int) -> Outcome:
    """Return the outcome with its shares of cases made exact, so that rounding breaks no tie."""
    outcome, totals = dict(outcome_of(candidate, split, seed)), {"deleted": len(split.base)}
    if split.base.solutions.has_classes:
        totals["accuracy"] = len(split.held_out)
    for figure, total in totals.items():
        outcome[figure] = 100 * round(outcome[figure] * total / 100) / total
    return outcome


def splits_of(cases: CaseBase, protocol: Protocol) -> Iterator[Split]:
    """Yield a split for each seed, as ``learn`` draws them."""
    for seed in range(protocol.seed, protocol.seed + protocol.splits):
        rows = shuffled_rows(len(cases), seed, protocol.max_rows)
        yield cases.split(*training_and_held_out(cases, rows, seed))
