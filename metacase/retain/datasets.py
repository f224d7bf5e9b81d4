"""The data sets of ``learn`` and ``compare``, from the forms in which users give them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, one_or_many
from cbr.runtime.storage import FilePath
from cbr.solutions import CLASSIFICATION, SCALAR_TASKS, kind_of

MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class DataSet:
    """A named way to get a case base. It is loaded only where the work is done."""

    name: str
    family: str
    load: Callable[[], CaseBase]
    version: str = ""  # Changes when the data does, so that saved results are not reused.


Sources = FilePath | Iterable[FilePath | DataSet] | Mapping[str, CaseBase | FilePath]


def data_sets_of(sources: Sources, reading: Mapping[str, Any]) -> tuple[list[DataSet], str]:
    """Return the data sets, and their task. ``reading`` is for those that are files."""
    given = _listed(sources)
    tasks = {each.task for each in given if isinstance(each, CaseBase)}
    tasks |= {reading["task"]} if "task" in reading else set()
    if len(tasks) > 1:
        raise InputError("These mix classification and regression. Compare each task by itself.")
    task = tasks.pop() if tasks else CLASSIFICATION
    if task not in SCALAR_TASKS:
        raise InputError(f"This is for classes and numbers, and {kind_of(task).limitation}.")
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
    return one_or_many(sources.values() if isinstance(sources, Mapping) else sources)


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


def name_of_file(path: Path) -> str:
    """Return a file's name without its format's ending."""
    return Path(path.name.removesuffix(".gz")).stem


def from_paths(paths: Iterable[str | os.PathLike[str]], **reading: Any) -> list[DataSet]:
    """Return the data sets in files and folders. ``reading`` goes to ``cbr.files.read``.

    A ``manifest.csv`` beside the files may give each ``name`` a ``family``.
    """
    from cbr import files

    found: dict[Path, None] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        inside = sorted(filter(_is_data_file, path.iterdir())) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"There are no case bases in {path}. Name a folder of data files.")
        found |= {file.absolute(): None for file in inside}
    families = {folder: _families(folder) for folder in {path.parent for path in found}}
    stems = [name_of_file(path) for path in found]
    sets = []
    for path, stem in zip(found, stems, strict=True):
        name = stem if stems.count(stem) == 1 else f"{path.parent.name}/{path.name}"
        family = families[path.parent].get(stem) or families[path.parent].get(path.name) or stem
        version = f"{path.stat().st_size} {path.stat().st_mtime_ns} {sorted(reading.items())}"
        sets.append(DataSet(name, family, partial(files.read, path, **reading), version))
    return sets


def _is_data_file(path: Path) -> bool:
    from cbr import files

    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    hidden = path.name.startswith((".", "~$"))
    return path.is_file() and path.name != MANIFEST and not hidden and ending in files.SUFFIXES


def _families(folder: Path) -> dict[str, str]:
    if not (folder / MANIFEST).is_file():
        return {}
    try:
        table = pd.read_csv(folder / MANIFEST, dtype=str, keep_default_na=False)
        return dict(zip(table["name"], table["family"], strict=True))
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{folder / MANIFEST} must be a CSV file with the columns name and family: {error}."
        ) from error


def shuffled_rows(size: int, seed: int, most: int | None) -> np.ndarray:
    """Return the positions of a data set in a seeded order, cut to at most ``most``."""
    return np.random.default_rng(seed).permutation(size)[:most]
