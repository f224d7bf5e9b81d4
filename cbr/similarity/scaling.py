"""Statistics of columns that may have missing values, and the scalings that rest on them."""

import numpy as np

from cbr.arrays import Floats


def lowest(values: Floats) -> Floats:
    """Return each column's least value, or NaN if it has none."""
    return np.fmin.reduce(values, axis=0, initial=np.nan)


def highest(values: Floats) -> Floats:
    """Return each column's greatest value, or NaN if it has none."""
    return np.fmax.reduce(values, axis=0, initial=np.nan)


def spread(values: Floats) -> Floats:
    """Return each column's range."""
    return highest(values) - lowest(values)


def column_means(values: Floats) -> Floats:
    """Return each column's mean over the values that are present, or 0."""
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def centred(values: Floats, like: Floats | None = None) -> Floats:
    """Centre and range-scale as ``like`` would be. Missing values and constants become 0."""
    like = values if like is None else like
    return np.nan_to_num((values - column_means(like)) / as_divisors(spread(like)))


def deviations(values: Floats) -> Floats:
    """Return each column's standard deviation, or 0 if it is empty. Tiny values do not vanish."""
    largest = np.nan_to_num(np.fmax.reduce(np.abs(values), axis=0))
    unit = np.ldexp(1.0, np.frexp(largest)[1])  # A power of two, so that dividing is exact.
    scaled = values / unit
    if not np.isfinite(scaled).all():
        return unit * np.ma.masked_invalid(scaled, copy=False).std(axis=0).filled(0)
    return unit * scaled.std(axis=0)


def standardised(values: Floats) -> Floats:
    """Fill missing values with the mean, and return standard scores. A constant becomes 0."""
    filled = np.where(np.isnan(values), 0, values - column_means(values))
    return filled / as_divisors(filled.std(axis=0))


def as_divisors(spans: Floats) -> Floats:
    """Return spans to divide by, such that a constant or empty column counts for nothing."""
    return np.where(spans > 0, spans, np.inf)
