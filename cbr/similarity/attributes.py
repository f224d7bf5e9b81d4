"""Ways to compare one attribute at a time, before any weight is learned."""

from dataclasses import dataclass, replace

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.limits import check_size
from cbr.search import kernels
from cbr.search.kernels import CAP, IF_MISSING, SPAN, WEIGHT
from cbr.similarity.encodings import MISSING_CODE, CategoryVectors, Encoding, Fill, Ranks
from cbr.similarity.fitted import FittedMetric
from cbr.similarity.metrics import counts_by_category

NORMS = {"euclidean": kernels.ROOT_OF_SQUARES, "manhattan": kernels.SUM}

_ROBUST_QUANTILES = (0.05, 0.95)
_MOST_KNOTS = 64
_SMOOTHING = 2  # A category is drawn towards the whole by this many cases.
_MOST_DIMENSIONS = 6  # For the value differences of one attribute.


@dataclass(frozen=True, eq=False)
class Unweighted:
    """A metric, and the attribute that each of its encoded columns comes from."""

    metric: FittedMetric
    owners: Ints

    def weighted(self, weights: Floats, cases: CaseBase) -> FittedMetric:
        """Return the metric with a weight for each attribute, and their shares of the distance."""
        rule, allowed = self.metric.rule.copy(), cases.weights > 0
        weights = np.where(allowed, weights if weights[allowed].any() else 1.0, 0.0)
        rule[WEIGHT] = weights[self.owners]
        shares = np.bincount(self.owners, self.typical_terms(cases) * rule[WEIGHT], len(weights))
        is_squared = self.metric.form == kernels.ROOT_OF_SQUARES
        bound = float(np.sqrt(weights.sum()) if is_squared else weights.sum())
        return replace(
            self.metric, rule=rule, bound=bound, importances=shares / (shares.sum() or 1)
        )

    def scaled(self, values: Floats) -> Floats:
        """Return encoded values over their spans."""
        return self.metric.encode(values) / self.metric.rule[SPAN]

    def typical_terms(self, cases: CaseBase) -> Floats:
        """Return what each encoded column adds to the distance of two cases, on average."""
        points, rule = self.scaled(cases.first_values(1000)), self.metric.rule
        differences = [points - np.roll(points, shift, axis=0) for shift in (1, 2, 3)]
        terms = np.minimum(np.abs(np.vstack(differences)), rule[CAP])
        power = 2 if self.metric.form == kernels.ROOT_OF_SQUARES else 1
        return (np.where(np.isnan(terms), rule[IF_MISSING], terms) ** power).mean(axis=0)


def unweighted(cases: CaseBase, scaling: str, norm: str, categories: str, gaps: str) -> Unweighted:
    """Fit a metric in which every attribute weighs the same.

    Numbers are scaled by their range, by the range of the middle 90%, or by rank. Two categories
    differ by 1, or by how their solutions differ (Stanfill & Waltz 1986). A missing value differs
    by 1, or is the median or one more category.
    """
    table, encodings = cases.table, list[Encoding]()
    values, numeric = table.values, np.flatnonzero(~table.nominal)
    present = [np.sort(column[~np.isnan(column)]) for column in values.T[numeric]]
    present = [column if len(column) else np.zeros(1) for column in present]
    if gaps == "typical":
        fillers = np.full(values.shape[1], float(MISSING_CODE))
        fillers[numeric] = [column[len(column) // 2] for column in present]
        encodings.append(Fill(fillers))
    spans, caps = np.ones(values.shape[1]), np.where(table.nominal, 1, np.inf)
    if scaling == "rank":
        encodings.append(_ranks(numeric, present))
    else:
        spans[numeric] = [_span(column, scaling == "robust") for column in present]
        caps[numeric] = 1 if scaling == "robust" else np.inf
    widths = np.ones(values.shape[1], dtype=np.int64)
    if categories == "differences" and table.nominal.any():
        vectors = _value_differences(cases)
        encodings.append(vectors)
        widths[vectors.columns] = [each.shape[1] for each in vectors.tables]
        caps[vectors.columns] = np.inf
        check_size(len(cases), int(widths.sum()))
    owners = np.repeat(np.arange(len(widths)), widths)
    rule = np.array([spans, caps, np.ones(len(spans)), np.ones(len(spans))])[:, owners]
    return Unweighted(FittedMetric(NORMS[norm], rule, None, tuple(encodings)), owners)


def _span(ascending: Floats, robust: bool) -> float:
    low, high = (ascending[round(each * (len(ascending) - 1))] for each in _ROBUST_QUANTILES)
    return float((high - low if robust else 0) or ascending[-1] - ascending[0] or np.inf)


def _ranks(columns: Ints, present: list[Floats]) -> Ranks:
    knots, quantiles = [], []
    for column in present:
        places = np.linspace(0, len(column) - 1, _MOST_KNOTS).round().astype(np.int64)
        knots.append(np.unique(column[places]))
        below = np.searchsorted(column, knots[-1]) + np.searchsorted(column, knots[-1], "right")
        quantiles.append(below / (2 * len(column)))
    return Ranks(columns, knots, quantiles)


def _value_differences(cases: CaseBase) -> CategoryVectors:
    """Place each category by its share of each class, or its mean target, in few dimensions."""
    check_size(len(cases), len(cases.classes))
    solutions = cases.solutions.as_vectors()
    # Two classes are then 1 apart, and so are numbers that differ by three standard deviations.
    unit = np.sqrt(2) if cases.solutions.has_classes else 3 * solutions.std() or 1
    solutions = (solutions - solutions.mean(axis=0)) / unit
    with_counts = np.column_stack([solutions, np.ones(len(cases))])
    columns, tables = np.flatnonzero(cases.table.nominal), []
    for column in columns.tolist():
        sums = counts_by_category(cases.table, column, with_counts)
        profiles = sums[:, :-1] / (sums[:, -1:] + _SMOOTHING)
        _, sizes, directions = np.linalg.svd(profiles, full_matrices=False)
        rank = np.clip(np.count_nonzero(sizes > 1e-9), 1, _MOST_DIMENSIONS)
        tables.append(profiles @ directions[:rank].T)
    return CategoryVectors(columns, tables)
