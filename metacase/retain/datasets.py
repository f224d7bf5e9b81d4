"""Where a study's data sets come from: files, scikit-learn's bundled sets, generators, OpenML."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.cases.targets import CLASSIFICATION, REGRESSION
from cbr.errors import InputError

MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class DataSet:
    """A named way to get a case base. It is loaded only where the work is done."""

    name: str
    family: str
    load: Callable[[], CaseBase]
    version: str = ""  # Changes when the data does, so that saved results are not reused.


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


def from_openml(names: Iterable[str], task: str = CLASSIFICATION) -> list[DataSet]:
    """Return OpenML data sets, each named by its name or its number."""
    return [DataSet(name, name, partial(_fetch, name, task), "openml") for name in names]


def _fetch(name: str, task: str) -> CaseBase:
    from sklearn import datasets

    which = {"data_id": int(name)} if name.isdigit() else {"name": name}
    fetched = datasets.fetch_openml(**which, as_frame="auto")  # A sparse set has no frame.
    return CaseBase(fetched.data, fetched.target, task=task)


def bundled(task: str = CLASSIFICATION) -> list[DataSet]:
    """Return the sets that scikit-learn ships, and seeded generated ones. None needs a network."""
    sets = [
        DataSet(name, name, partial(_from_sklearn, f"load_{name}", task, return_X_y=True))
        for name in _BUNDLED[task]
    ]
    for family, (generator, variants) in _GENERATED[task].items():
        for seed, options in enumerate(variants):
            load = partial(
                _from_sklearn, generator, task, n_samples=400, random_state=seed, **options
            )
            sets.append(DataSet(f"{family}-{seed + 1}", family, load, str(options)))
    return sets


def generated_wide() -> list[DataSet]:
    """Return seeded sets shaped like microarrays: few cases, many attributes, few that matter."""
    sets = []
    for seed in range(8):
        options = {"n_classes": 2 + seed % 3, "n_informative": 5 + seed, "n_redundant": 5 * seed}
        shape = {"n_samples": 60, "n_features": 300, "n_clusters_per_class": 1, "class_sep": 2}
        generator = partial(
            _from_sklearn, "make_classification", CLASSIFICATION, **options, **shape
        )
        sets.append(DataSet(f"wide-{seed}", f"wide-{seed}", partial(generator, random_state=seed)))
    return sets


def _from_sklearn(function: str, task: str, **options: Any) -> CaseBase:
    from sklearn import datasets

    X, y = getattr(datasets, function)(**options)
    return CaseBase(X, y, task=task)


_BUNDLED = {CLASSIFICATION: ["iris", "wine", "breast_cancer", "digits"], REGRESSION: ["diabetes"]}
_GENERATED: dict[str, dict[str, tuple[str, list[dict[str, Any]]]]] = {
    CLASSIFICATION: {
        "moons": ("make_moons", [{"noise": 0.15}, {"noise": 0.4}]),
        "circles": ("make_circles", [{"noise": 0.05}, {"noise": 0.15}]),
        "blobs": ("make_blobs", [{"centers": 4}, {"centers": 6, "cluster_std": 3}]),
        "shells": ("make_gaussian_quantiles", [{"n_features": 2}, {"n_features": 6}]),
        "clusters": (
            "make_classification",
            [{"n_features": 6, "flip_y": 0.1}, {"n_informative": 8, "weights": [0.8]}],
        ),
    },
    REGRESSION: {
        "linear": ("make_regression", [{"n_features": 4, "noise": n} for n in (5, 60)]),
        "friedman1": ("make_friedman1", [{"noise": 0.5}, {"noise": 4}]),
        "friedman2": ("make_friedman2", [{"noise": 20}, {"noise": 250}]),
        "friedman3": ("make_friedman3", [{"noise": 0.02}, {"noise": 0.3}]),
        "sparse": ("make_sparse_uncorrelated", [{"n_features": 5}, {"n_features": 20}]),
    },
}


def shuffled_rows(size: int, seed: int, most: int | None) -> np.ndarray:
    """Return the positions of a data set in a seeded order, cut to at most ``most``."""
    return np.random.default_rng(seed).permutation(size)[:most]
