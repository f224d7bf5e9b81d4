"""The data sets of a comparison, from the forms in which users give them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cbr.cases.casebase import CaseBase
from cbr.cases.targets import CLASSIFICATION, TASKS
from cbr.errors import InputError, unknown
from cbr.runtime.storage import FilePath
from metacase.retain.datasets import DataSet, from_paths

Sources = FilePath | Iterable[FilePath | DataSet] | Mapping[str, CaseBase | FilePath]


def data_sets_of(sources: Sources, reading: Mapping[str, Any]) -> tuple[list[DataSet], str]:
    """Return the data sets, and their task. ``reading`` is for those that are files."""
    given = _listed(sources)
    tasks = {each.task for each in given if isinstance(each, CaseBase)}
    tasks |= {reading["task"]} if "task" in reading else set()
    if len(tasks) > 1:
        raise InputError("These mix classification and regression. Compare each task by itself.")
    task = tasks.pop() if tasks else CLASSIFICATION
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    paths, reading = paths_in(given), {**reading, "task": task}
    if not paths and (unused := sorted(reading.keys() - {"task"})):
        raise InputError(f"compare has no option {unused[0]!r} for case bases, only for files.")
    if isinstance(sources, Mapping):
        sets = [_named(str(name), source, reading) for name, source in sources.items()]
    elif len(paths) + len(ready := [e for e in given if isinstance(e, DataSet)]) == len(given):
        sets = from_paths(paths, **reading) + ready
    else:
        raise InputError("Give the data sets as paths, or as a dict from names to case bases.")
    if not sets:
        raise InputError("There are no data sets. Give at least one.")
    name, count = Counter(each.name for each in sets).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} data sets are called {name!r}. Rename or drop all but one.")
    return sets, task


def paths_in(sources: object) -> list[Path]:
    """Return the files and folders among the sources."""
    return [Path(each) for each in _listed(sources) if isinstance(each, str | os.PathLike)]


def _listed(sources: object) -> list[object]:
    if isinstance(sources, Mapping):
        return list(sources.values())
    is_many = isinstance(sources, Iterable) and not isinstance(sources, str)
    return list(sources) if is_many else [sources]  # type: ignore[call-overload]


def _named(name: str, source: object, reading: Mapping[str, Any]) -> DataSet:
    if isinstance(source, CaseBase):
        return DataSet(name, name, partial(_itself, source))
    if isinstance(source, str | os.PathLike) and not Path(source).is_dir():
        return replace(from_paths([source], **reading)[0], name=name)
    raise InputError(
        f"The data set {name!r} must be a CaseBase or the path of one file. Make one with "
        "metacbr.CaseBase(X, y)."
    )


def _itself(cases: CaseBase) -> CaseBase:
    return cases
