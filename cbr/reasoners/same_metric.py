"""A case base's metric as a parameter of an estimator, so that ``sklearn.clone`` keeps it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.cases.schema import Schema
from cbr.cases.table import Table
from cbr.search.kernels import WEIGHT
from cbr.similarity.encodings import UnitLength
from cbr.similarity.fitted import FittedMetric, Fixed
from cbr.similarity.metrics import METRICS


@dataclass(frozen=True, eq=False, repr=False)
class LearnedMetric:
    """A metric that stays as it was fitted, and the coding of the attributes that it measures."""

    name: str
    metric: FittedMetric
    schema: Schema

    def __repr__(self) -> str:
        return f"<{self.name} metric, as fitted>"

    def case_base(self, X: Any, y: Any, task: str) -> CaseBase:
        """Return other cases with the same attributes, under this metric."""
        coded, ids = self.schema.code(X, is_batch=True), getattr(X, "index", None)
        ids = ids if isinstance(ids, pd.Index) else None
        cases = CaseBase(Table(coded.values, coded.schema), y, "heom", task, ids=ids)
        return cases.measured_by(self.name, Fixed(self.metric))


@dataclass(frozen=True)
class UserSimilarity:
    """A function that gives similarities and not distances, or None for a matrix of them."""

    function: Callable[..., Any] | None

    def case_base(self, X: Any, y: Any, task: str) -> CaseBase:
        """Return other cases under this similarity."""
        return CaseBase(X, y, task=task, similarity=self.function or X)


def metric_of(cases: CaseBase) -> Any:
    """Return the ``metric`` parameter by which a k-NN compares any cases as these are compared."""
    if (user := cases.user_metric) is not None:
        return UserSimilarity(user.function) if user.is_similarity else user.function or user.name
    metric, schema = cases.fitted_metric, cases.table.schema
    first = metric.encodings[0] if metric.encodings else None
    weights = first.factors if isinstance(first, UnitLength) else metric.rule[WEIGHT]
    embeds = any(each.model for each in schema.vectors)
    is_just_its_name = cases.metric in METRICS and (weights == 1).all() and not embeds
    return cases.metric if is_just_its_name else LearnedMetric(cases.metric, metric, schema)
