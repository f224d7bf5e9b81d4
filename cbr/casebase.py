"""The case base: attributes, solutions and one fitted metric."""

import copy
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cbr import lists, targets
from cbr.arrays import Array, Floats, Ints, Mask, frozen
from cbr.errors import InputError, unknown
from cbr.metrics import METRICS, Ruler, as_weights
from cbr.neighbourhood import Neighbourhood
from cbr.space import Space
from cbr.table import Table, as_frame, is_polars, make_table
from cbr.targets import CLASSIFICATION, REGRESSION, TASKS
from cbr.user_metric import UserMetric


class CaseBase:
    """Labelled cases and the metric that compares them. It does not change once it is made.

    Parameters
    ----------
    X
        An array, a pandas or polars frame, a sparse matrix, or a mapping from keys to cases.
        Category, text and boolean columns are nominal; dates are ordered.
    y
        One label for each case. A case whose label is missing is set aside, and always kept.
    metric
        ``"heom"``, ``"gower"``, ``"manhattan"``, ``"cosine"`` or ``"hvdm"``; ``"precomputed"``,
        when ``X[query, stored]`` is the distance; or a distance function.
    task
        ``"classification"`` or ``"regression"``.
    similarity
        In place of ``metric``: a matrix or a function with values of at most 1. A function takes
        ``(stored case, query)``, or one list of such pairs.
    weights
        One weight for each attribute, or a mapping from names to weights.
    nominal
        Numeric attributes to treat as categories, by name or position.
    ids
        What to call the cases in results. The default is X's index or keys.
    tolerance
        For regression, how far apart two targets may be and still agree. The default is half
        their standard deviation.

    Attributes
    ----------
    labels, ids
        For each case, in the user's own spelling.
    rows
        Each case's position in the input, which a subset keeps.
    unlabelled
        The positions in the input of the cases that were set aside.
    classes, codes
        The labels in order of first appearance, and each case's position among them. A subset
        keeps its parent's classes, so some may have no cases.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        metric: str | Callable[..., Any] = "heom",
        task: str = CLASSIFICATION,
        *,
        similarity: Any = None,
        weights: Any = None,
        nominal: Collection[object] = (),
        ids: Any = None,
        tolerance: float | None = None,
    ) -> None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        if tolerance is not None and task != REGRESSION:
            raise InputError("A tolerance is for numeric targets. Use it with task regression.")
        if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= tolerance < np.inf):
            raise InputError(f"The tolerance must be a number of at least 0, not {tolerance!r}.")
        self.task = task
        self.order_is_final = True  # False if the kept cases will be used in another order.
        self.origin: dict[str, str] = {}  # The file that the cases came from, if any.
        self._given_tolerance = tolerance
        X = X.tocsr() if hasattr(X, "tocsr") else X  # One sparse format is also a Mapping.
        keys = np.fromiter(X, dtype=object, count=len(X)) if isinstance(X, Mapping) else None
        labels = targets.as_labels(y, keys)
        self._user = _user_metric(X, metric, similarity)
        self.metric = str(metric) if self._user is None else self._user.name
        self.table = self._read_attributes(X, nominal, len(labels), similarity)
        if self._user is not None and weights is not None:
            raise InputError("Attribute weights are for the built-in metrics. Leave them out.")
        self.weights = frozen(as_weights(weights, self.table))
        if ids is None:
            ids = X.index if isinstance(X, pd.DataFrame) else keys
        self.ids: Array = np.arange(len(labels)) if ids is None else targets.as_labels(ids)
        if len(self.ids) != len(labels):
            raise InputError(f"There are {len(self.ids)} ids for {len(labels)} cases.")
        self.labels, self.rows = labels, np.arange(len(labels))
        missing = pd.isna(labels)
        self.unlabelled = frozen(np.flatnonzero(missing))
        self.unlabelled_ids = frozen(self.ids[missing])
        if missing.all():
            raise InputError("No case has a label. Check which column is the target.")
        if task == REGRESSION:
            self.labels = targets.as_numbers(np.where(missing, 0, labels.astype(object)))
        elif not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
            targets.check_classes(labels[~missing])
        self._fit(np.flatnonzero(~missing))

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        classes = np.count_nonzero(self.class_sizes)
        kind = "numeric target" if self.task == REGRESSION else f"{classes} classes"
        attributes = len(self.table.names)
        return f"<CaseBase: {len(self)} cases, {attributes} attributes, {kind}, {self.metric}>"

    @property
    def values(self) -> Floats:
        """The attributes, read-only: a category is its code, and a missing value is NaN."""
        return frozen(self.table.values.view())

    @property
    def class_sizes(self) -> Ints:
        """How many cases each of ``classes`` has."""
        return np.bincount(self.codes, minlength=len(self.classes))

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        """The engine that answers every question about distance."""
        return Neighbourhood(self._space, np.arange(len(self)), self.targets, self.tolerance)

    @cached_property
    def memo(self) -> dict[object, Any]:
        """Where an editor may keep work that its next run on these same cases can reuse."""
        return {}

    def neighbours(self, k: int) -> Ints:
        """Return the positions of each case's k nearest others, nearest first.

        Equal distances go to the lower position. There are n - 1 columns if that is fewer than k.
        """
        return self.neighbourhood.graph(k)[0]

    def similarity(self, distances: Floats) -> Floats:
        """Turn distances into similarities between 0 and 1."""
        return np.clip(1 - distances / (self._root or self)._bound, 0, 1)

    def predictions(self, near: Ints) -> Floats:
        """Return what lists of neighbours predict, in the units of ``targets``."""
        if self.task == REGRESSION:
            return lists.average(near, self.targets)
        return lists.vote(near, self.codes).astype(np.float64)

    def agree(self, first: Floats, second: Floats) -> Mask:
        """Say where two arrays of ``targets`` are the same class, or within the tolerance."""
        return np.abs(first - second) <= self.tolerance

    def solved(self, k: int) -> Mask:
        """Return which cases their k nearest others get right."""
        return self.agree(self.predictions(self.neighbours(k)), self.targets)

    def subset(self, mask: Any) -> "CaseBase":
        """Return the cases that a mask picks, with the same scaling, classes and row numbers."""
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise InputError(f"subset takes a boolean mask of length {len(self)}.")
        if mask.all():
            return self
        kept = np.flatnonzero(mask)
        part = self._copy()
        part._pick(kept)
        part.codes, part.targets = frozen(self.codes[kept]), frozen(self.targets[kept])
        part._root = self._root or self
        part.neighbourhood = self.neighbourhood.subset(kept)
        return part

    def take(self, positions: Ints) -> "CaseBase":
        """Return a new case base of these cases, in this order, with the metric fitted afresh."""
        fresh = self._copy()
        fresh._fit(positions, self._user_rows()[positions])
        return fresh

    def split(self, training: Ints, held_out: Ints) -> "Split":
        """Return a case base fitted on ``training`` alone, and other cases to put to it."""
        base = self.take(training)
        both = np.concatenate([training, held_out])
        if self._user is not None:
            base._space = Space.of_matrix(self._user.take(self._user_rows()[both]).matrix)
        else:
            base._space = base._ruler.space(self.table.values[both]).cached()
        truth = self.targets[held_out]
        if self.task == CLASSIFICATION:
            renamed = np.full(len(self.classes), -2.0)  # No vote can name an unseen class.
            renamed[self.codes[training]] = base.codes
            truth = renamed[self.codes[held_out]]
        return Split(base, np.arange(len(training), len(both)), truth, self.codes[held_out])

    def retrieve(self, queries: Any, k: int) -> tuple[Ints, Floats]:
        """Return the positions of the k cases nearest to each new query, and their distances."""
        if self._user is None:
            return self.retrieve_values(self.table.encode(queries), k)
        distances = self._user.from_queries(queries, self._user_rows())
        near = np.argsort(distances, axis=1, kind="stable")[:, :k]
        return near, np.take_along_axis(distances, near, axis=1)

    @property
    def measures_values(self) -> bool:
        """Whether the metric is a built-in one, which can measure made-up attribute values."""
        return self._user is None

    def retrieve_values(self, values: Floats, k: int) -> tuple[Ints, Floats]:
        """As ``retrieve``, for queries coded like ``values``. Needs ``measures_values``."""
        space = self._ruler.space(np.vstack([self.table.values, values]))
        stored = np.arange(len(self))
        return space.nearest(np.arange(len(self), len(space)), stored, min(k, len(self)))

    def _read_attributes(
        self, X: Any, nominal: Collection[object], size: int, similarity: Any
    ) -> Table:
        is_table = isinstance(X, pd.DataFrame) or is_polars(X) or getattr(X, "ndim", 0) == 2
        is_matrix = self.metric == "precomputed" and (similarity is None or similarity is X)
        if self._user is not None and len(self._user.matrix) != size:
            raise InputError(f"There are {size} labels for {len(self._user.matrix)} cases.")
        if self._user is not None and (is_matrix or not is_table):
            return Table(np.empty((size, 0)), (), ())
        try:
            table = X if isinstance(X, Table) else make_table(as_frame(X), nominal)
        except InputError:
            if self._user is None:
                raise
            return Table(np.empty((size, 0)), (), ())  # Only the user's function can read them.
        _check_table(table, size, self.metric, self.task)
        return table

    def _copy(self) -> "CaseBase":
        twin = copy.copy(self)
        for cached in ("neighbourhood", "memo", "_space", "_bound"):
            twin.__dict__.pop(cached, None)
        return twin

    def _pick(self, positions: Ints) -> None:
        self.table = self.table.take(positions)
        self.labels, self.ids = frozen(self.labels[positions]), frozen(self.ids[positions])
        self.rows = frozen(self.rows[positions])

    def _fit(self, positions: Ints, user_rows: Ints | None = None) -> None:
        self._pick(positions)
        self._root: CaseBase | None = None
        if self.task == REGRESSION:
            self.codes, self.classes = np.zeros(len(self), dtype=np.int64), np.array([None])
            self.targets: Floats = self.labels
            given = self._given_tolerance
            self.tolerance = targets.default_tolerance(self.targets) if given is None else given
        else:
            self.codes, self.classes = pd.factorize(self.labels)
            self.targets, self.tolerance = self.codes.astype(np.float64), 0
        self.tolerance = float(self.tolerance)
        for array in (self.codes, self.classes, self.targets):
            frozen(array)
        if self._user is not None:
            self._user = self._user.take(positions if user_rows is None else user_rows)
        else:
            self._ruler: Ruler = METRICS[self.metric](self.table, self.codes, self.weights)

    def _user_rows(self) -> Ints:
        return np.arange(len(self)) if self._root is None else self.neighbourhood.members

    @cached_property
    def _space(self) -> Space:
        if self._user is not None:
            return Space.of_matrix(self._user.matrix)
        return self._ruler.space(self.table.values).cached()

    @cached_property
    def _bound(self) -> float:
        if self._user is None and self._ruler.bound is not None:
            return self._ruler.bound
        least = 1.0 if self._user is not None and self._user.is_similarity else 0.0
        return max(self.neighbourhood.largest_distance(), least) or 1.0


@dataclass(frozen=True)
class Split:
    """A case base, and held-out cases that neither it nor its metric has seen."""

    base: CaseBase
    queries: Ints  # Rows of the base's space.
    truth: Floats  # In the units of ``base.targets``.
    classes: Ints  # The codes of the case base that was split.

    def predict(self, kept: Mask, k: int) -> Floats:
        """Return what the kept cases predict for each held-out case."""
        near, _ = self.base.neighbourhood.search_from(self.queries, np.flatnonzero(kept), k)
        return self.base.predictions(near)


def _user_metric(X: Any, metric: Any, similarity: Any) -> UserMetric | None:
    if similarity is not None:
        if not isinstance(metric, str) or metric not in ("heom", "precomputed"):
            raise InputError("Give either metric or similarity, not both.")
        if callable(similarity):
            return UserMetric.of_function(similarity, X, is_similarity=True)
        return UserMetric.of_matrix(similarity, is_similarity=True)
    if callable(metric):
        return UserMetric.of_function(metric, X, is_similarity=False)
    if not isinstance(metric, str) or metric not in (*METRICS, "precomputed"):
        name = metric if isinstance(metric, str) else type(metric).__name__
        raise unknown("metric", name, [*METRICS, "precomputed"])
    return UserMetric.of_matrix(X, is_similarity=False) if metric == "precomputed" else None


def _check_table(table: Table, size: int, metric: str, task: str) -> None:
    shape = table.values.shape
    if shape[0] != size:
        raise InputError(f"There are {size} labels for {shape[0]} cases. Give one label each.")
    if size == 0:
        raise InputError("There are no cases. A case base needs at least one.")
    if shape[1] == 0:
        raise InputError(
            f"The cases have no attributes: 0 feature(s) (shape={shape}) while a minimum of 1 is "
            "required."
        )
    if metric == "cosine" and (table.nominal.any() or np.isnan(table.values).any()):
        column = int(np.argmax(table.nominal | np.isnan(table.values).any(axis=0)))
        raise InputError(
            f"The cosine metric needs complete numbers, but {table.names[column]!r} is nominal or "
            "has missing values. Leave it out, or use heom."
        )
    if metric == "hvdm" and task == REGRESSION:
        raise InputError("HVDM compares categories by their classes. For regression use heom.")
