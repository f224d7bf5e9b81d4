"""The built-in metrics. Each is fitted to some cases, and can then measure any."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cbr import kernels
from cbr.arrays import Floats, Ints
from cbr.errors import InputError
from cbr.kernels import GAP, WEIGHT
from cbr.limits import check_size
from cbr.space import Space
from cbr.table import Table


@dataclass(frozen=True)
class Ruler:
    """A fitted metric."""

    form: int
    rule: Floats
    bound: float | None  # The distance at which similarity is 0; None if there is no such bound.
    encode: Callable[[Floats], Floats] = np.asarray

    def space(self, values: Floats) -> Space:
        """Return the space of cases with these attribute values."""
        used = self.rule[WEIGHT] > 0
        columns = slice(None) if used.all() else used
        return Space(self.encode(values)[:, columns], self.rule[:, columns], self.form)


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


def heom(table: Table, classes: Ints, weights: Floats) -> Ruler:
    """Root of summed squares of range-scaled differences; a missing value differs by 1."""
    return Ruler(kernels.ROOT_OF_SQUARES, _range_rule(table, weights), np.sqrt(weights.sum()))


def manhattan(table: Table, classes: Ints, weights: Floats) -> Ruler:
    """Sum of range-scaled differences; a missing value differs by 1."""
    return Ruler(kernels.SUM, _range_rule(table, weights), weights.sum())


def gower(table: Table, classes: Ints, weights: Floats) -> Ruler:
    """Mean of range-scaled differences over the attributes that both cases have."""
    rule = _range_rule(table, weights)
    rule[GAP] = 0
    return Ruler(kernels.MEAN_OF_PRESENT, rule, 1.0)


def cosine(table: Table, classes: Ints, weights: Floats) -> Ruler:
    """One minus the cosine, which is half the squared distance between unit vectors."""
    width = len(weights) + 1
    rule = np.repeat([[1], [np.inf], [1], [0.5]], width, axis=1)
    return Ruler(kernels.SQUARES, rule, 2.0, partial(_unit_vectors, np.sqrt(weights)))


def _unit_vectors(factors: Floats, values: Floats) -> Floats:
    if np.isnan(values).any():
        raise InputError("The cosine metric cannot measure missing values. Fill them, or use heom.")
    scaled = values * factors
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    # A zero vector gets a direction of its own, at right angles to every other.
    return np.hstack([scaled / np.where(lengths > 0, lengths, 1), lengths == 0])


def hvdm(table: Table, classes: Ints, weights: Floats) -> Ruler:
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
    return Ruler(kernels.ROOT_OF_SQUARES, rule, None, partial(_class_profiles, profiles))


def _class_profiles(profiles: dict[int, Floats], values: Floats) -> Floats:
    parts = []
    for at, column in enumerate(values.T):
        if at in profiles:
            vectors = profiles[at][np.nan_to_num(column).astype(int)]
            parts.append(np.where(np.isnan(column)[:, None], np.nan, vectors))
        else:
            parts.append(column[:, None])
    return np.hstack(parts)


METRICS: dict[str, Callable[[Table, Ints, Floats], Ruler]] = {
    each.__name__: each for each in (heom, gower, manhattan, cosine, hvdm)
}
