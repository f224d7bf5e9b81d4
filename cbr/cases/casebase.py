"""The case base: attributes, solutions and one fitted metric."""

import copy
from collections.abc import Callable, Collection, Sized
from functools import cached_property, wraps
from numbers import Real
from typing import Any, Generic, Self, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cbr.arrays import Array, Floats, Ints, Mask, as_mask, as_positions, frozen
from cbr.cases import targets
from cbr.cases.containers import Rows, keys_of, take_rows
from cbr.cases.dependence import as_groups, as_times
from cbr.cases.frames import as_frame, is_polars
from cbr.cases.origin import Origin
from cbr.cases.schema import Schema
from cbr.cases.table import Table, make_table
from cbr.errors import InputError, whole_number
from cbr.limits import check_block
from cbr.search.neighbourhood import Neighbourhood
from cbr.search.space import Space
from cbr.similarity.fitted import FittedMetric, Fixed
from cbr.similarity.metrics import METRICS, as_weights, check_measurable
from cbr.similarity.user_metric import UserMetric, user_metric_of
from cbr.solutions import CLASSIFICATION, Solutions, kind_for

_MOST_CELLS_TO_KEEP_ENCODED = 2**24

MetricLearner = Callable[["CaseBase"], FittedMetric]
_T = TypeVar("_T")


class _OfSolutions(Generic[_T]):
    """A read-only attribute that is that of the case base's ``solutions``."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, cases: "CaseBase | None", owner: type) -> _T:
        return cast(_T, self if cases is None else getattr(cases.solutions, self._name))


class CaseBase:
    """Cases and the metric that compares them. It does not change once it is made.

    Parameters
    ----------
    X
        An array, a pandas or polars frame, a sparse matrix, or a mapping from keys to cases.
        Category, text and boolean columns are nominal; dates are ordered; a column of lists or
        arrays holds vectors, such as embeddings.
    y
        Each case's solution. A case whose solution is missing is set aside, and always kept.
        With no y at all, the cases are only retrieved.
    metric
        ``"heom"``, ``"gower"``, ``"manhattan"``, ``"cosine"`` or ``"hvdm"``; ``"precomputed"``,
        when ``X[query, stored]`` is the distance; or a distance function. The default is
        cosine if X is nothing but columns of vectors, and else heom.
    task
        ``"classification"``, ``"regression"`` or ``"solutions"``: texts, vectors or sets.
    solution_similarity
        For solutions of any other kind: a function of ``(proposed, true)`` that is at most 1.
    solution_model
        The sentence model for solutions that are texts: a name, a folder or a function.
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
        How far apart two solutions may be and still agree. The default is half the standard
        deviation of numbers. With a similarity, it is half of 1 less that of two random solutions.
    groups
        Each case's customer, patient or machine. A group stays on one side of every split.
    times
        Each case's date, or any number that grows with time. The past is tested on the future.
    texts
        What each case says, to be shown beside it. They play no part in comparing.

    Attributes
    ----------
    labels, ids, texts
        For each case, in the user's own spelling. ``texts`` is None if there are none.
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
        y: Any = None,
        metric: str | Callable[..., Any] | None = None,
        task: str = CLASSIFICATION,
        *,
        similarity: Any = None,
        solution_similarity: Callable[[Any, Any], Any] | None = None,
        solution_model: Any = None,
        weights: Any = None,
        nominal: Collection[object] = (),
        ids: Any = None,
        tolerance: float | None = None,
        groups: Any = None,
        times: Any = None,
        texts: Any = None,
    ) -> None:
        has_similarity = solution_similarity is not None or solution_model is not None
        kind = kind_for(y, task, has_similarity=has_similarity)
        _check_tolerance(tolerance)
        self.order_is_final = True  # False if the kept cases will be used in another order.
        self.origin: Origin | None = None
        self._records = X = X.tocsr() if hasattr(X, "tocsr") else X  # One format is a Mapping.
        keys = keys_of(X)
        if y is None and not kind.are_present:
            y = kind(np.full(_count(X), None))
        is_read = isinstance(y, Solutions)
        labels = y.labels if is_read else kind.as_labels(y, keys)
        size, missing = len(labels), np.zeros(len(y), dtype=bool) if is_read else pd.isna(labels)

        is_default, metric = metric is None, "heom" if metric is None else metric
        self._user = user_metric_of(X, metric, similarity, size)
        self.metric = str(metric) if self._user is None else self._user.name
        self._learner: MetricLearner = _built_in_metric
        self.table = self._read_attributes(X, nominal, size, similarity, kind)
        if is_default and self._user is None and self.table.is_all_vectors:
            self.metric = "cosine"
        if self._user is not None and weights is not None:
            raise InputError("Attribute weights are for the built-in metrics. Leave them out.")
        self.weights = frozen(as_weights(weights, self.table))

        if ids is None:
            ids = X.index if isinstance(X, pd.DataFrame) else keys
        self.ids: Array = np.arange(size) if ids is None else targets.as_labels(ids)
        if len(self.ids) != size:
            raise InputError(f"There are {len(self.ids)} ids for {size} cases.")
        self.rows = np.arange(size)
        self.unlabelled = frozen(np.flatnonzero(missing))
        self.unlabelled_ids = frozen(self.ids[missing])
        if missing.all():
            raise InputError("No case has a label. Check which column is the target.")
        how = {"similarity": solution_similarity, "model": solution_model}
        self.solutions: Solutions = (
            y
            if is_read
            else kind.read(labels, ~missing, tolerance, dtype=getattr(y, "dtype", None), **how)
        )
        self.groups = None if groups is None else as_groups(groups, keys, ~missing)
        self.times = None if times is None else as_times(times, keys, ~missing)
        self.texts = None if texts is None else _as_texts(texts, keys, size)
        self._pick(np.flatnonzero(~missing))

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        about = f"{len(self)} cases, {len(self.table.names)} attributes, {self.solutions}"
        return f"<CaseBase: {about}, {self.metric}>"

    # Short names for what ``solutions`` holds.
    task = _OfSolutions[str]()
    labels = _OfSolutions[Array]()
    targets = _OfSolutions[Floats]()
    classes = _OfSolutions[Array]()
    codes = _OfSolutions[Ints]()
    tolerance = _OfSolutions[float]()

    @property
    def schema(self) -> Schema:
        """The attributes and the classes, and how new rows are coded and checked against them."""
        schema = self.table.schema
        return schema.with_classes(self.classes) if self.solutions.has_classes else schema

    @property
    def values(self) -> Floats:
        """The attributes, read-only: a category is its code, and a missing value is NaN."""
        return frozen(self.table.values.view())

    def first_values(self, count: int) -> Floats:
        """As ``values[:count]``, without making a copy of the others."""
        return self.table.take(np.arange(min(count, len(self)))).values

    @cached_property
    def has_missing_values(self) -> bool:
        """Whether a built-in metric meets a missing value."""
        if not self.measures_values or self.metric == "cosine":
            return False
        return bool(np.isnan(self.table.values.min(axis=0)).any())

    @property
    def records(self) -> Rows:
        """The cases as they were given: rows of the user's own frame, array or mapping."""
        if isinstance(self._records, Table):
            return self.table.decoded()
        return take_rows(self._records, self.rows)

    @property
    def class_sizes(self) -> Ints:
        """How many cases each of ``classes`` has."""
        return np.bincount(self.codes, minlength=len(self.classes))

    @property
    def measures_values(self) -> bool:
        """Whether the metric is a built-in one, which can measure made-up attribute values."""
        return self._user is None

    @property
    def user_metric(self) -> UserMetric | None:
        """The user's own function or matrix, if that is the metric."""
        return self._user

    @property
    def scaling_depends_on_cases(self) -> bool:
        """Whether a part of the cases, fitted afresh, could have other distances."""
        has_ranges = self.metric == "hvdm" or not self.table.nominal.all()
        is_refitted = self._user is None and not isinstance(self._learner, Fixed)
        return is_refitted and self.metric != "cosine" and has_ranges

    @cached_property
    def group_codes(self) -> Ints | None:
        """Each case's group, numbered in order of first appearance; None if there are none."""
        return None if self.groups is None else pd.factorize(self.groups)[0]

    @cached_property
    def fitted_metric(self) -> FittedMetric:
        """The built-in or learned metric, fitted to these cases or to those they are part of."""
        return self._learner(self) if self._whole is None else self._whole.fitted_metric

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        """The engine that answers every question about distance."""
        if self._whole is not None:
            return self._whole.neighbourhood.subset(self._in_whole)
        if self._user is not None:
            space = Space.of_matrix(self._user.among_cases())
        else:
            space = self.fitted_metric.space(self.table.values).cached()
        return Neighbourhood(space, np.arange(len(self)), self.targets, self.tolerance)

    def neighbours(self, k: int) -> Ints:
        """Return the positions of each case's k nearest others, nearest first.

        Equal distances go to the lower position. There are n - 1 columns if that is fewer than k.
        """
        return self.neighbourhood.graph(k)[0]

    def similarity(self, distances: Floats) -> Floats:
        """Turn distances into similarities between 0 and 1."""
        return np.clip(1 - distances / self.largest_distance, 0, 1)

    def match_losses(self, distances: Floats) -> Floats:
        """Return how unlike their queries some matches are. Under cosine, 1 less the cosine."""
        is_cosine = self.measures_values and self.fitted_metric.is_cosine
        return distances if is_cosine else 1 - self.similarity(distances)

    @cached_property
    def largest_distance(self) -> float:
        """The distance at which similarity is 0."""
        if self._whole is not None:
            return self._whole.largest_distance
        if self._user is None and self.fitted_metric.bound is not None:
            return self.fitted_metric.bound
        least = 1.0 if self._user is not None and self._user.is_similarity else 0.0
        return max(self.neighbourhood.largest_distance(), least) or 1.0

    def predictions(self, indices: Ints, weights: Floats | None = None) -> Floats:
        """Return what lists of neighbours predict, in the units of ``targets``."""
        return self.solutions.combine(indices, weights)

    def agree(self, first: Floats, second: Floats) -> Mask:
        """Say where two arrays of ``targets`` are the same class, or within the tolerance."""
        return self.solutions.agree(first, second)

    def distances(self, queries: ArrayLike, stored: ArrayLike) -> Floats:
        """Return the distance from each query to each stored case, both given as positions."""
        queries, stored = as_positions(queries, len(self)), as_positions(stored, len(self))
        check_block(len(queries), len(stored))
        return self.neighbourhood.distances(queries, stored)

    def nearest(self, k: int, among: ArrayLike | None = None) -> tuple[Ints, Floats]:
        """As ``neighbours``, with the distances too.

        With ``among``, a mask or positions, only those cases are found. There are then k columns,
        and a list that runs out ends in -1 at an infinite distance.
        """
        if among is None:
            return self.neighbourhood.graph(k)
        members = np.flatnonzero(as_mask(among, len(self)))
        return self.neighbourhood.search(np.arange(len(self)), members, whole_number("k", k))

    def nearest_enemies(self) -> tuple[Ints, Floats]:
        """Return each case's nearest that disagrees, and its distance: -1 and infinity if none."""
        return self.neighbourhood.enemies()

    def local_sets(self) -> list[Ints]:
        """Return, for each case, the ascending positions of the others nearer than its enemy."""
        sets = [self.rows[:0]] * len(self)
        for queries, others, inside in self.neighbourhood.local_sets():
            for query, is_inside in zip(queries, inside, strict=True):
                sets[query] = np.sort(others[is_inside])
        return sets

    def vote(self, k: int, among: ArrayLike | None = None) -> Array:
        """Return what each case's k nearest others say it is. With no voter that is None or NaN."""
        return self.solutions.decode(self.predictions(self.nearest(k, among)[0]))

    def solved(self, k: int, among: ArrayLike | None = None) -> Mask:
        """Return which cases their k nearest others get right."""
        return self.agree(self.predictions(self.nearest(k, among)[0]), self.targets)

    def subset(self, mask: ArrayLike) -> Self:
        """Return the cases that a mask or some positions pick, in the order that they have here.

        They keep their scaling, classes and row numbers.
        """
        mask = as_mask(mask, len(self))
        if mask.all():
            return self
        kept = np.flatnonzero(mask)
        part = self._copy()
        part._pick(kept)
        part.solutions = self.solutions.subset(kept)
        part._whole = self if self._whole is None else self._whole
        part._in_whole = kept if self._whole is None else self._in_whole[kept]
        if "neighbourhood" in vars(self):  # Its lists are likely to be longer than the whole's.
            part.neighbourhood = self.neighbourhood.subset(kept)
        return part

    def take(self, positions: Ints) -> Self:
        """Return a new case base of these cases, in this order, with the metric fitted afresh."""
        fresh = self._copy()
        fresh._pick(positions)
        fresh.solutions = self.solutions.take(positions)
        return fresh

    def detached(self, positions: Ints, metric: FittedMetric | None = None) -> Self:
        """As ``take``, for a case base that holds nothing of the other cases, and counts from 0.

        It keeps the ``metric`` for good, if one is given.
        """
        part = self.take(positions)
        part.table = Table(part.table.values, self.table.schema)
        part._records = part.table if isinstance(self._records, Table) else part.records
        part.rows, part.order_is_final = frozen(np.arange(len(part))), True
        part.unlabelled, part.unlabelled_ids = self.unlabelled[:0], self.unlabelled_ids[:0]
        if part._user is not None:
            part._user = part._user.detached()
        elif metric is not None:
            part._learner = Fixed(metric)
        return part

    def replace(self, **fields: Any) -> Self:
        """Return the same cases with other ``groups``, ``origin`` or ``order_is_final``."""
        twin = self._copy()
        vars(twin).update(fields)
        if "neighbourhood" in vars(self):
            twin.neighbourhood = self.neighbourhood
        return twin

    def measured_by(self, name: str, learner: MetricLearner | None = None) -> Self:
        """Return the same cases under a built-in metric, or one that is learned from them."""
        if learner is None:
            check_measurable(self.table, name, has_classes=self.solutions.has_classes)
        remeasured = self.take(np.arange(len(self)))
        remeasured.metric, remeasured._user = name, None
        remeasured._learner = learner or _built_in_metric
        return remeasured

    def retrieve(self, queries: Any, k: int) -> tuple[Ints, Floats]:
        """Return the positions of the k cases nearest to each new query, and their distances."""
        return self.retrieve_values(self.encode(queries), k)

    def encode(self, queries: Any) -> Floats:
        """Return queries coded like ``values`` or, under the user's metric, as their distances."""
        if self._user is None:
            return self.table.encode(queries.table if isinstance(queries, CaseBase) else queries)
        return self._user.from_queries(
            queries.records if isinstance(queries, CaseBase) else queries
        )

    def as_queries(self) -> Floats:
        """Return these cases encoded for any other part of the case base that they came from."""
        return self.table.values if self._user is None else self._user.as_queries()

    def retrieve_values(self, values: Floats, k: int) -> tuple[Ints, Floats]:
        """As ``retrieve``, for queries that are already encoded."""
        if self._user is not None:
            return self._user.nearest(values, min(k, len(self)))
        if self.table.is_wide or len(self) * len(self.table.names) > _MOST_CELLS_TO_KEEP_ENCODED:
            return self.fitted_metric.nearest(values, self.table, min(k, len(self)))
        queries = self.fitted_metric.encode(values)
        return self.fitted_metric.nearest_points(queries, self._points, min(k, len(self)))

    @cached_property
    def _points(self) -> Floats:
        return self.fitted_metric.encode(self.table.values)

    def _read_attributes(
        self, X: Any, nominal: Collection[object], size: int, similarity: Any, kind: type[Solutions]
    ) -> Table:
        no_attributes = Table(np.empty((size, 0)), Schema(attributes=()))
        is_table = isinstance(X, pd.DataFrame) or is_polars(X) or getattr(X, "ndim", 0) == 2
        is_matrix = self.metric == "precomputed" and (similarity is None or similarity is X)
        if self._user is not None and (is_matrix or not is_table):
            return no_attributes
        try:
            table = X
            if not isinstance(X, Table):
                table = make_table(as_frame(X), nominal, keeps_singles=self.metric == "cosine")
        except InputError:
            if self._user is None:
                raise
            return no_attributes  # Only the user's function can read them.
        if len(table) != size:
            raise InputError(f"There are {size} labels for {len(table)} cases. Give one each.")
        if size == 0:
            raise InputError("There are no cases. A case base needs at least one.")
        check_measurable(
            table, self.metric if self._user is None else "heom", has_classes=kind.has_classes
        )
        return table

    def _copy(self) -> Self:
        twin = copy.copy(self)
        for cached in (
            "neighbourhood",
            "fitted_metric",
            "largest_distance",
            "_points",
            "group_codes",
            "has_missing_values",
        ):
            vars(twin).pop(cached, None)
        return twin

    def _pick(self, positions: Ints) -> None:
        self.table = self.table.take(positions)
        self.ids, self.rows = frozen(self.ids[positions]), frozen(self.rows[positions])
        self.groups = None if self.groups is None else frozen(self.groups[positions])
        self.times = None if self.times is None else frozen(self.times[positions])
        self.texts = None if self.texts is None else frozen(self.texts[positions])
        self._user = None if self._user is None else self._user.take(positions)
        self._whole: CaseBase | None = None  # What a subset takes its metric from.
        self._in_whole = self.rows[:0]


def once_per_case_base(function: Callable[[CaseBase], _T]) -> Callable[[CaseBase], _T]:
    """Remember a function's result for as long as the case base lives."""
    results: WeakKeyDictionary[CaseBase, _T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(cases: CaseBase) -> _T:
        if cases not in results:
            results[cases] = function(cases)
        return results[cases]

    return remembered


def check_case_base(cases: object, what: str = "The cases") -> None:
    """Refuse what is not a case base, and say how to make one."""
    if not isinstance(cases, CaseBase):
        raise InputError(
            f"{what} must be a CaseBase, not {type(cases).__name__}. Make one with "
            "metacbr.CaseBase(X, y) or metacbr.read(path)."
        )


def _count(X: Any) -> int:
    if not (hasattr(X, "shape") or isinstance(X, Sized)) or isinstance(X, str):
        raise InputError(f"Give the cases as a table, an array or a mapping, not {X!r:.60}.")
    return X.shape[0] if hasattr(X, "shape") else len(X)


def _as_texts(given: Any, keys: Array | None, size: int) -> Array:
    texts = pd.Series(targets.as_labels(given, keys), dtype=object)
    if len(texts) != size:
        raise InputError(f"There are {len(texts)} texts for {size} cases.")
    return texts.where(texts.notna(), "").map(str).to_numpy(object)


def _built_in_metric(cases: CaseBase) -> FittedMetric:
    return METRICS[cases.metric](cases.table, cases.codes, cases.weights)


def _check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= tolerance < np.inf):
        raise InputError(f"The tolerance must be a number of at least 0, not {tolerance!r}.")
