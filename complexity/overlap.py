"""How far single attributes tell the classes apart (Ho & Basu 2002; Cummins & Bridge 2011)."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import xlogy

from cbr.arrays import Floats, Ints, Mask
from cbr.similarity.scaling import column_means, highest, lowest, spread
from complexity.registry import HIGHER, LOWER, measure
from complexity.subject import Subject, shared

_Clear = Callable[[Ints, Ints], Mask]  # Which of some cases' values on some columns are clear.


@measure(
    "F1",
    "Maximum Fisher's discriminant ratio",
    "[0, inf]",
    LOWER,
    convention="the raw ratio, with population variances: high is easy",
)
def fisher_ratio(subject: Subject) -> float:
    """The best attribute's between-class over within-class variance. O(n d).

    A nominal attribute scores as the best of its indicator columns.
    """
    subject.need_two_classes()
    values = subject.encoded(subject.values, missing=np.nan)
    values = values[:, spread(values) > 0]
    classes = [values[members] for members in subject.members]
    counts = np.array([(~np.isnan(each)).sum(axis=0) for each in classes])
    # The mean of equal numbers can round to another, which would leave a variance above 0.
    means = np.array([np.where(spread(x) == 0, lowest(x), column_means(x)) for x in classes])
    variances = np.array([column_means((x - m) ** 2) for x, m in zip(classes, means, strict=True)])
    if len(classes) == 2:
        between, within = (means[0] - means[1]) ** 2, variances.sum(axis=0)
    else:
        between = (counts * (means - column_means(values)) ** 2).sum(axis=0)
        within = (counts * variances).sum(axis=0)
    compared = (between > 0) & ((counts > 0).sum(axis=0) > 1)
    if (within[compared] == 0).any():
        subject.notes.append("infinite: one attribute separates the classes with no spread")
        return np.inf
    return float((between[compared] / within[compared]).max(initial=0))


def _uncontested(subject: Subject, rows: Ints, columns: Ints) -> Mask:
    """Say which values are present, and claimed by no other class among these cases."""
    values, codes = subject.values[np.ix_(rows, columns)], subject.codes[rows]
    classes = [values[codes == code] for code in np.unique(codes)]
    lows, highs = (np.sort([end(each) for each in classes], axis=0) for end in (lowest, highest))
    by_value = subject.cases.table.nominal[columns] | (subject.overlap == "shared")
    claims = np.empty(values.shape[::-1], dtype=np.int64)
    for at, column in enumerate(values.T):
        if by_value[at]:
            which = np.unique(column, return_inverse=True)[1]
            claimed = np.unique(which * len(subject.members) + codes) // len(subject.members)
            claims[at] = np.bincount(claimed)[which]
        else:
            claims[at] = lows[:, at].searchsorted(column, "right")
            claims[at] -= highs[:, at].searchsorted(column)
    return (claims.T < 2) & ~np.isnan(values)


@shared
def _clear_values(subject: Subject) -> Mask:
    subject.need_two_classes()
    if subject.overlap == "shared":
        subject.notes.append("shared-value mode")
    return _uncontested(subject, np.arange(len(subject.cases)), subject.usable)


@measure("F2'", "Volume of overlap region, by counting values", "[0, 1]", HIGHER)
def overlap_by_counting(subject: Subject) -> float:
    """The product over attributes of the share of distinct values that are contested."""
    shares = []
    for clear, at in zip(_clear_values(subject).T, subject.usable, strict=True):
        column = subject.values[:, at]
        shares.append(1 - len(np.unique(column[clear])) / len(np.unique(column[~np.isnan(column)])))
    return float(np.exp(np.log(shares).sum())) if all(shares) else 0.0


@measure("F3'", "Maximum attribute efficiency", "[0, 1]", LOWER)
def best_efficiency(subject: Subject) -> float:
    """The largest share of cases that one attribute places. O(n d log m)."""
    return float(_clear_values(subject).mean(axis=0).max(initial=0))


@measure("F4'", "Collective attribute efficiency", "[0, 1]", LOWER)
def collective_efficiency(subject: Subject) -> float:
    """The share of cases that the attributes place when taken in turn, best first."""
    _clear_values(subject)
    return _share_placed(
        lambda rows, columns: _uncontested(subject, rows, columns),
        np.arange(len(subject.cases)),
        subject.usable,
    )


def _share_placed(clear_among: _Clear, rows: Ints, columns: Ints) -> float:
    total = len(rows)
    while len(rows) and len(columns):
        clear = clear_among(rows, columns)
        best = clear.sum(axis=0).argmax()
        if not clear[:, best].any():
            break
        rows, columns = rows[~clear[:, best]], np.delete(columns, best)
    return 1 - len(rows) / total


def _pairs(subject: Subject) -> Iterator[tuple[Floats, Mask]]:
    """Yield the usable columns of each pair of classes, and which cases are of the first."""
    subject.need_two_classes()
    values = subject.encoded(subject.values, missing=np.nan)
    values = values[:, spread(values) > 0]
    for first, second in subject.pairs():
        both = np.concatenate([first, second])
        yield values[both], np.arange(len(both)) < len(first)


def _overlap_ends(values: Floats, first: Mask) -> tuple[Floats, Floats]:
    a, b = values[first], values[~first]
    return np.maximum(lowest(a), lowest(b)), np.minimum(highest(a), highest(b))


def _outside(values: Floats, first: Mask) -> Mask:
    low, high = _overlap_ends(values, first)
    return ~np.isnan(values) & ~((values >= low) & (values <= high))


@measure("F2", "Volume of overlap region", "[0, 1]", HIGHER)
def overlap_volume(subject: Subject) -> float:
    """The product of each attribute's overlap over its range, averaged over class pairs."""
    volumes = []
    for values, first in _pairs(subject):
        (low, high), ranges = _overlap_ends(values, first), spread(values)
        compared = (ranges > 0) & ~np.isnan(low)
        volumes.append(np.prod(np.maximum(high - low, 0)[compared] / ranges[compared]))
    return float(np.mean(volumes))


@measure("F3", "Maximum attribute efficiency, over class pairs", "[0, 1]", LOWER)
def pairwise_efficiency(subject: Subject) -> float:
    """The largest share of cases outside one attribute's overlap, averaged over class pairs."""
    return float(np.mean([_outside(*pair).mean(axis=0).max(initial=0) for pair in _pairs(subject)]))


@measure("F4", "Collective attribute efficiency, over class pairs", "[0, 1]", LOWER)
def pairwise_collective_efficiency(subject: Subject) -> float:
    """F4' on each pair of classes, averaged. O(n d²) a pair."""

    def placed(values: Floats, first: Mask) -> float:
        return _share_placed(
            lambda rows, columns: _outside(values[rows][:, columns], first[rows]),
            *map(np.arange, values.shape),
        )

    return float(np.mean([placed(*pair) for pair in _pairs(subject)]))


@measure("IG", "Largest information gain, as a share of the class entropy", "[0, 1]", LOWER)
def information_gain(subject: Subject) -> float:
    """By category, or by the best single split of a number. O(d n (log n + m)).

    An attribute that is different in every case scores 1 if it is nominal, and one split cannot
    reach 1 when there are more than two classes.
    """
    subject.need_two_classes()
    rows = subject.sample(np.arange(len(subject.cases)), 20_000_000 // len(subject.members))
    codes, nominal, best = subject.codes[rows], subject.cases.table.nominal, 0.0
    for at in subject.usable:
        column = subject.values[rows, at]
        present = ~np.isnan(column)
        distinct, which = np.unique(column[present], return_inverse=True)
        counts = np.zeros((len(distinct), len(subject.members)))
        np.add.at(counts, (which, codes[present]), 1)
        total, below = counts.sum(axis=0), counts.cumsum(axis=0)
        if nominal[at]:
            left = _information(counts).sum()
        else:
            left = (_information(below) + _information(total - below)).min(initial=np.inf)
        best = max(best, _information(total) - left)
    return float(best / _information(np.bincount(codes).astype(np.float64)))


def _information(counts: Floats) -> Floats:
    """Return the entropy of class counts, times their sum."""
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)
