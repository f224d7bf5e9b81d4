"""Data sets for the studies: scikit-learn's bundled ones, generated ones, and OpenML's."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from cbr.cases.casebase import CaseBase
from cbr.solutions import CLASSIFICATION, REGRESSION
from metacase.retain.datasets import DataSet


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
        for name in (["diabetes"] if task == REGRESSION else _BUNDLED)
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


_BUNDLED = ["iris", "wine", "breast_cancer", "digits"]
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
