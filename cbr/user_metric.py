"""A user's own similarity or distance, as a matrix or as a Python function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints
from cbr.errors import InputError
from cbr.limits import MOST_CASES_FOR_A_FUNCTION
from cbr.table import as_frame, is_polars


@dataclass(frozen=True)
class UserMetric:
    """All the distances among some cases, and how to measure a new query."""

    matrix: Floats  # query, stored
    is_similarity: bool
    function: Callable[..., Any] | None = None
    cases: Sequence[Any] = ()

    @property
    def name(self) -> str:
        """What a result records as its metric."""
        return "precomputed" if self.function is None else "function"

    @classmethod
    def of_matrix(cls, matrix: Any, is_similarity: bool) -> "UserMetric":
        """Take a square matrix whose rows are queries and whose columns are stored cases."""
        values = _as_matrix(matrix)
        if values.shape[0] != values.shape[1]:
            raise InputError(f"A precomputed matrix must be square, not of shape {values.shape}.")
        return cls(_among_cases(values, is_similarity), is_similarity)

    @classmethod
    def of_function(cls, function: Callable[..., Any], X: Any, is_similarity: bool) -> "UserMetric":
        """Call the function once for every ordered pair of cases, and keep the answers."""
        cases = _objects(X)
        if len(cases) > MOST_CASES_FOR_A_FUNCTION:
            raise InputError(
                f"A Python function can compare at most {MOST_CASES_FOR_A_FUNCTION:,} cases, "
                f"and there are {len(cases):,}. Use a built-in metric, or a sample."
            )
        values = _call(function, cases, cases)
        return cls(_among_cases(values, is_similarity), is_similarity, function, cases)

    def take(self, rows: Ints) -> "UserMetric":
        """Return the metric of those cases, in that order."""
        cases = [self.cases[row] for row in rows] if self.cases else ()
        return replace(self, matrix=self.matrix[np.ix_(rows, rows)], cases=cases)

    def from_queries(self, queries: Any, stored: Ints) -> Floats:
        """Return distances from new cases or, with no function, from rows of a matrix."""
        if self.function is not None:
            values = _call(self.function, [self.cases[row] for row in stored], _objects(queries))
            return _as_distances(values, self.is_similarity)
        values = _as_matrix(queries)
        if values.shape[1] != len(self.matrix):
            raise InputError(f"Give each query one value per stored case: {len(self.matrix)}.")
        return _as_distances(values[:, stored], self.is_similarity)


def _as_matrix(matrix: Any) -> Floats:
    try:
        values = np.array(matrix, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"A precomputed matrix must be dense and numeric: {error}.") from error
    if values.ndim != 2:
        raise InputError(f"A precomputed matrix must have two dimensions, not {values.ndim}.")
    return values


def _objects(X: Any) -> list[Any]:
    """Return the cases as the user's function gets them: a frame's are Series."""
    if isinstance(X, pd.DataFrame) or is_polars(X):
        return [row for _, row in as_frame(X).iterrows()]
    return list(X.values() if isinstance(X, Mapping) else X)


def _for_one_query(function: Callable[..., Any]) -> Callable[[Sequence[Any], Any], Any]:
    """Return the user's function as one of all the stored cases and a query."""
    try:
        signature = inspect.signature(function)
        signature.bind(None, None)
        if "x_map" in signature.parameters:  # CBRkit 0.14 maps a whole case base to similarities.
            return lambda stored, query: map(
                function(dict(enumerate(stored)), query).get, range(len(stored))
            )
    except TypeError:
        return lambda stored, query: function([(case, query) for case in stored])
    except ValueError:  # Some functions written in C have no signature.
        pass
    return lambda stored, query: [function(case, query) for case in stored]


def _call(function: Callable[..., Any], stored: Sequence[Any], queries: Sequence[Any]) -> Floats:
    compare, values = _for_one_query(function), np.empty((len(queries), len(stored)))
    for row, query in enumerate(queries):
        answers = compare(stored, query)
        try:
            # CBRkit wraps a similarity in an object whose ``value`` is the number.
            numbers = [float(getattr(answer, "value", answer)) for answer in answers]
            values[row] = np.reshape(numbers, len(stored))
        except (TypeError, ValueError) as error:
            raise InputError(f"The function must give one number per pair: {error}.") from error
    return values


def _as_distances(values: Floats, is_similarity: bool) -> Floats:
    distances = 1 - values if is_similarity else values
    wrong = ~np.isfinite(distances) | (distances < -1e-6)
    if wrong.any():
        query, stored = np.argwhere(wrong)[0]
        kind, rule = ("similarity", "at most 1") if is_similarity else ("distance", "at least 0")
        raise InputError(
            f"The {kind} of stored case {stored} to query {query} is {values[query, stored]}. "
            f"A {kind} must be finite and {rule}."
        )
    return np.maximum(distances, 0, out=distances)


def _among_cases(values: Floats, is_similarity: bool) -> Floats:
    own = values.diagonal().copy()
    np.fill_diagonal(values, float(is_similarity))
    distances = _as_distances(values, is_similarity)
    own = 1 - own if is_similarity else own
    # Cases that are all farthest from themselves mean that the function is the other kind.
    if (
        len(own) > 2
        and np.all(own >= distances.max(axis=1))
        and own.sum() > distances.mean(1).sum()
    ):
        others = distances[~np.eye(len(own), dtype=bool)]
        if np.ptp(others) > 0:
            given, meant = ("similarity", "metric") if is_similarity else ("metric", "similarity")
            raise InputError(
                f"By this {given}, every case is farthest from itself. Pass it as {meant}=: "
                "metric= takes a distance, and similarity= a similarity."
            )
    return distances
