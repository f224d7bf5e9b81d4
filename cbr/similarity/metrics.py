"""The built-in metrics. Each is fitted to some cases, and can then measure any."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.errors import InputError, unknown
from cbr.limits import check_size
from cbr.search import kernels
from cbr.search.kernels import GAP
from cbr.similarity.fitted import FittedMetric
from cbr.table import Table
from cbr.targets import REGRESSION


def check_measurable(table: Table, metric: str, task: str) -> None:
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
    if metric == "hvdm" and task == REGRESSION:
        raise InputError("HVDM compares categories by their classes. For regression use heom.")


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
    spans = np.where(nominal, 1, np.where(spans > 0, spans, np.inf))
    return np.array([spans, np.where(nominal, 1, np.inf), np.ones(len(spans)), weights])


def _range_rule(table: Table, weights: Floats) -> Floats:
    ranges = np.fmax.reduce(table.values, axis=0) - np.fmin.reduce(table.values, axis=0)
    return _rule(ranges, table, weights)


def heom(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Root of summed squares of range-scaled differences; a missing value differs by 1."""
    return FittedMetric(
        kernels.ROOT_OF_SQUARES, _range_rule(table, weights), np.sqrt(weights.sum())
    )


def manhattan(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Sum of range-scaled differences; a missing value differs by 1."""
    return FittedMetric(kernels.SUM, _range_rule(table, weights), weights.sum())


def gower(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Mean of range-scaled differences over the attributes that both cases have."""
    rule = _range_rule(table, weights)
    rule[GAP] = 0
    return FittedMetric(kernels.MEAN_OF_PRESENT, rule, 1.0)


def cosine(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """One minus the cosine, which is half the squared distance between unit vectors."""
    width = len(weights) + 1
    rule = np.repeat([[1], [np.inf], [1], [0.5]], width, axis=1)
    return FittedMetric(kernels.SQUARES, rule, 2.0, partial(_unit_vectors, np.sqrt(weights)))


def _unit_vectors(factors: Floats, values: Floats) -> Floats:
    if np.isnan(values).any():
        raise InputError("The cosine metric cannot measure missing values. Fill them, or use heom.")
    scaled = values * factors
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    # A zero vector gets a direction of its own, at right angles to every other.
    return np.hstack([scaled / np.where(lengths > 0, lengths, 1), lengths == 0])


def hvdm(table: Table, classes: Ints, weights: Floats) -> FittedMetric:
    """Wilson & Martinez (1997): numbers over four deviations, categories by class frequencies."""
    spans = 4 * np.ma.masked_invalid(table.values).std(axis=0).filled(0)
    count = int(classes.max()) + 1
    repeats = np.where(table.nominal, count, 1)
    check_size(len(classes), int(repeats.sum()))
    profiles: dict[int, Floats] = {}
    for column, known in enumerate(table.categories):
        if known is not None:
            present = ~np.isnan(table.values[:, column])
            counts = np.zeros((len(known) + 1, count))  # The last row is for unseen values.
            np.add.at(counts, (table.values[present, column].astype(int), classes[present]), 1)
            profiles[column] = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    rule = np.repeat(_rule(spans, table, weights), repeats, axis=1)
    rule[GAP] = 0
    rule[GAP, np.cumsum(repeats) - repeats] = 1  # A missing category counts once, not per class.
    return FittedMetric(kernels.ROOT_OF_SQUARES, rule, None, partial(_class_profiles, profiles))


def _class_profiles(profiles: dict[int, Floats], values: Floats) -> Floats:
    parts = []
    for at, column in enumerate(values.T):
        if at in profiles:
            vectors = profiles[at][np.nan_to_num(column).astype(int)]
            parts.append(np.where(np.isnan(column)[:, None], np.nan, vectors))
        else:
            parts.append(column[:, None])
    return np.hstack(parts)


METRICS: dict[str, Callable[[Table, Ints, Floats], FittedMetric]] = {
    each.__name__: each for each in (heom, gower, manhattan, cosine, hvdm)
}
