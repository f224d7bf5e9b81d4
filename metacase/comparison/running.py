"""Running bare editors on the splits of many data sets, as ``learn`` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cbr.errors import InputError
from cbr.evaluation.scoring import harmonic_mean
from cbr.runtime.runner import Workers
from metacase.retain.datasets import DataSet
from metacase.retain.scoring import Study, score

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


def run_editors(sets: Sequence[DataSet], study: Study, path: Path | None, workers: Workers) -> Runs:
    """Return the study's outcomes, of which the file at ``path`` may hold some already."""
    scores = score(sets, study, path, workers)
    by_key = {case.key: case for case in scores.base.cases}
    failures = [
        Failure(dataset=name, editor=None, message=m) for name, m in scores.unusable.items()
    ]
    rows, reused = [], 0
    for name, scored in scores.scored.items():
        for candidate in study.candidates:
            editor = str(candidate)
            if editor in scored.failures:
                failures.append(
                    Failure(dataset=name, editor=editor, message=scored.failures[editor])
                )
                continue
            reused += scored.reused.count(editor) == len(scored.keys)
            for case in map(by_key.__getitem__, scored.keys):
                about = {"dataset": name, "editor": editor, "split": case.split}
                rows.append({**about, **case.results[candidate]})
    if not rows:
        reasons = list(dict.fromkeys(each.message for each in failures))
        raise InputError("Nothing could be compared. " + " ".join(reasons[:3]))
    about_sets = {name: each.about for name, each in scores.scored.items()}
    return Runs(
        task=study.task,
        editors=list(map(str, study.candidates)),
        datasets=pd.DataFrame.from_dict(about_sets, orient="index").rename_axis("dataset"),
        outcomes=table_of(rows),
        failures=failures,
        cautions=scores.warnings,
        reused=reused,
    )


def table_of(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Return outcomes, each with its ``dataset``, ``editor`` and ``split``, as a table."""
    table = pd.DataFrame(rows, columns=["dataset", "editor", "split", *_FIGURES])
    return table.assign(harmonic=harmonic_mean(table["deleted"], table["accuracy"]))
