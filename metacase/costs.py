"""What a run will cost: time = c * rows^a * attributes^b, fitted to timings."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from cbr.arrays import Array, Floats
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.runtime.progress import progress
from cbr.solutions import CLASSIFICATION, kind_of
from complexity import describe, list_measures
from maintenance.composition import as_editor
from maintenance.editor import Editor, edit, name_of, name_of_class, parts_of
from metacase.base.store import SHIPPED
from metacase.candidates import Candidate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Size = TypeVar("_Size", float, np.ndarray, pd.Series)

COSTS = SHIPPED / "costs.json"
_LEAST_SECONDS = 0.002
_TIMED_K, _GROWTH_WITH_K, _FOR_A_PLAIN_REASONER = 3, 0.9, 2.5

Subject: TypeAlias = str | BaseEstimator | Callable[[Floats, Array], object]


@dataclass(frozen=True, eq=False)
class CostModel:
    """``seconds = c * rows**a * attributes**b``, with 95% intervals, and the timings behind it."""

    c: float
    a: float
    b: float
    a_interval: tuple[float, float]
    b_interval: tuple[float, float]
    timings: pd.DataFrame

    def predict(self, rows: _Size, attributes: _Size) -> _Size:
        """Return the expected seconds."""
        return self.c * rows**self.a * attributes**self.b

    def plot(self) -> "Figure":
        """Draw the timings and the fitted lines on log scales."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(5, 3.6), layout="constrained")
        axes = figure.subplots()
        for attributes, group in self.timings.groupby("attributes"):
            (line,) = axes.loglog(group["rows"], group["seconds"], "o", label=attributes)
            axes.loglog(
                group["rows"], self.predict(group["rows"], group["attributes"]), c=line.get_color()
            )
        axes.set(xlabel="rows", ylabel="seconds", title=f"a = {self.a:.2f}, b = {self.b:.2f}")
        axes.legend(title="attributes")
        return figure


def fit_power_law(timings: pd.DataFrame) -> CostModel:
    """Regress log ``seconds`` on log ``rows`` and log ``attributes`` by least squares."""
    from scipy.stats import t

    X = np.column_stack([np.ones(len(timings)), np.log(timings[["rows", "attributes"]])])
    y, freedom = np.log(timings["seconds"].to_numpy()), len(timings) - 3
    if freedom < 1 or np.linalg.matrix_rank(X) < 3:
        raise InputError("The grid needs at least two numbers of rows, and two of attributes.")
    fit = np.linalg.lstsq(X, y, rcond=None)[0]
    variance = np.sum((y - X @ fit) ** 2) / freedom
    half = t.ppf(0.975, freedom) * np.sqrt(variance * np.linalg.inv(X.T @ X).diagonal())
    (c, a, b), (_, da, db) = fit.tolist(), half.tolist()
    return CostModel(math.exp(c), a, b, (a - da, a + da), (b - db, b + db), timings)


def fit_cost(
    subject: Subject,
    rows: Sequence[int] = (1500, 3000, 6000),
    attributes: Sequence[int] = (5, 20, 80),
    *,
    task: str = CLASSIFICATION,
    repeats: int = 2,
    random_state: int = 0,
) -> CostModel:
    """Time something on generated data of each size, and fit its exponents.

    ``subject`` is an editor or its name, a measure's key, a scikit-learn estimator, whose ``fit``
    is timed, or a function of X and y. Each timing is the least of ``repeats``, on fresh cases.
    """
    work, timings = _work_of(subject, task), []
    work(*_generated(min(rows), min(attributes), task, random_state))  # Compiles the kernels.
    for size, width in progress(list(product(rows, attributes)), "timing"):
        X, y = _generated(size, width, task, random_state)
        timings.append((size, width, min(_timed(work, X, y) for _ in range(repeats))))
    return fit_power_law(pd.DataFrame(timings, columns=["rows", "attributes", "seconds"]))


def _work_of(subject: Subject, task: str) -> Callable[[Floats, Array], object]:
    if isinstance(subject, str) and subject in list_measures(task).index:
        return lambda X, y: describe(CaseBase(X, y, task=task), [subject])
    if isinstance(subject, str | Editor):
        editor = as_editor(subject)
        return lambda X, y: edit(editor, CaseBase(X, y, task=task))
    if hasattr(subject, "fit"):
        return lambda X, y: clone(subject).fit(X, y)
    if not callable(subject):
        raise InputError(f"Cannot time {subject!r}. Give an editor, a measure or an estimator.")
    return subject


def _generated(rows: int, attributes: int, task: str, seed: int) -> tuple[Floats, Array]:
    from sklearn import datasets

    shape = {"n_informative": -(-attributes // 2), "random_state": seed}
    if not kind_of(task).has_classes:
        return datasets.make_regression(rows, attributes, noise=10, **shape)
    clusters = {"n_redundant": 0, "n_clusters_per_class": 2 if attributes > 2 else 1}
    return datasets.make_classification(rows, attributes, flip_y=0.05, **shape, **clusters)


def _timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


@cache
def probe_seconds() -> float:
    """Time a small neighbour graph, by which this computer compares with the one measured."""
    X, y = np.random.default_rng(0).random((2500, 20)), np.arange(2500) % 2
    return min(_timed(lambda: CaseBase(X, y).neighbours(3)) for _ in range(4))


@cache
def _measured() -> dict[str, Any]:
    return json.loads(COSTS.read_bytes())


def effort(candidate: Candidate) -> float:
    """Return how many times as long a candidate takes as its bare editor with k = 3."""
    by_k = max(candidate.k / _TIMED_K, 1) ** _GROWTH_WITH_K
    rescales = candidate.offers_sizes and not candidate.reasoner.needs_saving
    return by_k * (_FOR_A_PLAIN_REASONER if rescales or candidate.similarity else 1)


def expected_seconds(editor: Editor, cases: CaseBase, rows: int | None = None) -> float:
    """Return how long an editor should take on this computer; NaN if it was never timed."""
    models, name = _measured()["editors"], name_of(editor)
    model = models.get(name) or models.get(name_of_class(type(editor)))
    if model is None:
        if not (parts := parts_of(editor)):
            return math.nan
        return sum(expected_seconds(part, cases, rows) for part in parts)
    size, width = rows or len(cases), max(len(cases.table.names), 1)
    pace = probe_seconds() / _measured()["probe_seconds"]
    return pace * (_LEAST_SECONDS + model["c"] * size ** model["a"] * width ** model["b"])
