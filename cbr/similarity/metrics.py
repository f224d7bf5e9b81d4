"""The built-in metrics. Each is fitted to some cases, and can then measure any."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.table import Table
from cbr.errors import InputError, unknown
from cbr.limits import check_size
from cbr.search import kernels
from cbr.search.kernels import IF_MISSING
from cbr.similarity.encodings import MISSING_CODE, CategoryVectors, UnitLength
from cbr.similarity.fitted import FittedMetric, column_rule
from cbr.similarity.scaling import as_divisors, deviations, spread


def check_measurable(table: Table, metric: str, *, has_classes: bool) -> None:
    """Refuse attributes that a built-in metric cannot measure."""
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    if not table.names:
        raise InputError(
            f"The cases have no attributes: 0 feature(s) (shape=({len(table)}, 0)) while a minimum "
            "of 1 is required."
        )
    if metric == "cosine":
        unfit = table.nominal | np.isnan(table.values.min(axis=0))
        if unfit.any():
            raise InputError(
                f"The cosine metric needs complete numbers, but {table.names[unfit.argmax()]!r} is "
                "nominal or has missing values. Leave it out, or use heom."
            )
    if metric == "hvdm" and not has_classes:
        raise InputError("HVDM compares categories by their classes. Without classes, use heom.")


def as_weights(weights: Any, table: Table) -> Floats:
    """Return one weight per attribute, from a sequence or from a mapping whose default is 1."""
    result = np.ones(len(table.names))
    if weights is None:
        return result
    try:
        if isinstance(weights, Mapping) or hasattr(weights, "items"):
            for attribute, weight in weights.items():
                result[table.position(attribute)] = weight
        else:
            result = np.array(weights, dtype=np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"Attribute weights must be numbers: {error}.") from error
    if result.shape != (len(table.names),):
        raise InputError(f"Give one weight for each of the {len(table.names)} attributes.")
    if not (np.isfinite(result).all() and (result >= 0).all() and result.any()):
        raise InputError("Attribute weights must be finite, not negative, and not all zero.")
    return result


def _rule(spans: Floats, table: Table, weights: Floats) -> Floats:
    nominal = table.nominal
    spans = np.where(nominal, 1, as_divisors(spans))
    return np.array([spans, np.where(nominal, 1, np.inf), np.ones(len(spans)), weights])


def heom(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Root of summed squares of range-scaled differences; a missing value differs by 1."""
    return FittedMetric(
        kernels.ROOT_OF_SQUARES, _rule(spread(table.values), table, weights), np.sqrt(weights.sum())
    )


def manhattan(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Sum of range-scaled differences; a missing value differs by 1."""
    return FittedMetric(kernels.SUM, _rule(spread(table.values), table, weights), weights.sum())


def gower(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Mean of range-scaled differences over the attributes that both cases have."""
    rule = _rule(spread(table.values), table, weights)
    rule[IF_MISSING] = 0
    return FittedMetric(kernels.MEAN_OF_PRESENT, rule, 1.0)


def cosine(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """One minus the cosine, which is half the squared distance between unit vectors."""
    rule = column_rule(len(weights) + 1, weight=0.5)
    return FittedMetric(kernels.SQUARES, rule, 2.0, (UnitLength(np.sqrt(weights)),))


def hvdm(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Wilson & Martinez (1997): numbers over four deviations, categories by class frequencies."""
    count, nominal = int(classes.max()) + 1, np.flatnonzero(table.nominal)
    repeats = np.where(table.nominal, count, 1)
    check_size(len(classes), int(repeats.sum()))
    profiles = []
    for column in nominal.tolist():
        counts = counts_by_category(table, column, np.eye(count)[classes])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        shares[MISSING_CODE] = np.nan
        profiles.append(shares)
    rule = np.repeat(_rule(4 * deviations(table.values), table, weights), repeats, axis=1)
    rule[IF_MISSING] = 0
    rule[IF_MISSING, np.cumsum(repeats) - repeats] = (
        1  # A missing category counts once, not per class.
    )
    return FittedMetric(kernels.ROOT_OF_SQUARES, rule, None, (CategoryVectors(nominal, profiles),))


def counts_by_category(table: Table, column: int, indicators: Floats) -> Floats:
    """Sum the cases' rows of ``indicators`` by category, in the rows of ``CategoryVectors``."""
    codes = np.nan_to_num(table.values[:, column], nan=MISSING_CODE).astype(np.int64)
    counts = np.zeros((len(table.categories[column]) + 2, indicators.shape[1]))  # type: ignore[arg-type]
    np.add.at(counts, codes, indicators)
    return counts


METRICS: dict[str, Callable[[Table, Ints, Floats], FittedMetric]] = {
    each.__name__: each for each in (heom, gower, manhattan, cosine, hvdm)
}
