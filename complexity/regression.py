"""The regression measures of Lorena et al. (2018). The target is first scaled to [0, 1]."""

from functools import partial

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints
from cbr.runtime.threads import kernel
from cbr.similarity.scaling import centred
from cbr.solutions import REGRESSION
from complexity.registry import HIGHER, LOWER, measure
from complexity.subject import Subject, Undefined, interpolate, nearest_to_points, shared

_STRONG, _EXPLAINED = 0.9, 0.1
MOST_CASES_FOR_C3 = 10_000
_regression = partial(measure, tasks=(REGRESSION,))


@shared
def _target(subject: Subject) -> Floats:
    targets = subject.cases.targets
    return (targets - targets.min()) / (np.ptp(targets) or 1)


@shared
def _ordered(subject: Subject) -> Floats:
    """Return the attributes whose values have an order: the numeric and the two-valued."""
    values, nominal = subject.values, subject.cases.table.nominal
    columns = [
        at for at in subject.usable if not nominal[at] or pd.Series(values[:, at]).nunique() == 2
    ]
    if not columns:
        raise Undefined("no attribute is numeric or two-valued")
    return values[:, columns]


def _spearman(values: Floats, target: Floats) -> Floats:
    """Return each column's absolute rank correlation over the cases that have it, or 0."""
    from scipy.stats import rankdata

    target_ranks, strengths = rankdata(target), np.zeros(values.shape[1])
    for at, column in enumerate(values.T):
        present = ~np.isnan(column)
        x = rankdata(column[present]) - (present.sum() + 1) / 2
        y = (target_ranks if present.all() else rankdata(target[present])) - (len(x) + 1) / 2
        strengths[at] = abs(x @ y) / (np.sqrt((x @ x) * (y @ y)) or np.inf)
    return np.minimum(strengths, 1)


@shared
def _correlations(subject: Subject) -> Floats:
    if not _target(subject).any():
        raise Undefined("the target is constant")
    return _spearman(_ordered(subject), _target(subject))


@_regression("C1", "Maximum attribute correlation to the target", "[0, 1]", LOWER)
def best_correlation(subject: Subject) -> float:
    """The largest absolute Spearman correlation. O(d n log n)."""
    return float(_correlations(subject).max())


@_regression("C2", "Average attribute correlation to the target", "[0, 1]", LOWER)
def mean_correlation(subject: Subject) -> float:
    """The mean absolute Spearman correlation. O(d n log n)."""
    return float(_correlations(subject).mean())


@kernel
def cases_left(x: Ints, y: Ints, least: int) -> int:
    """Drop the case of largest rank difference until the ranks correlate, or ``least`` remain."""
    size = len(x)
    while size > max(2, least):
        squares = largest = 0
        for i in range(size):
            square = (x[i] - y[i]) * (x[i] - y[i])
            squares += square
            largest = max(largest, square)
        if abs(1 - 6 * squares / (size**3 - size)) >= _STRONG:
            break
        worst = 0
        while (x[worst] - y[worst]) * (x[worst] - y[worst]) < largest:
            worst += 1
        gone_x, gone_y = x[worst], y[worst]
        size -= 1
        for i in range(worst, size):
            x[i], y[i] = x[i + 1], y[i + 1]
        for i in range(size):
            x[i] -= x[i] > gone_x
            y[i] -= y[i] > gone_y
    return size


def _ranks(values: Floats) -> Ints:
    return np.argsort(np.argsort(values, kind="stable"))


@_regression("C3", "Individual attribute efficiency", "[0, 1)", HIGHER)
def individual_efficiency(subject: Subject) -> float:
    """The least share of cases to drop for some attribute to correlate at 0.9. O(d n²).

    Ranks are updated, not recomputed, as in the paper's appendix; ties go by row order.
    """
    rows = subject.sample(np.arange(len(subject.cases)), MOST_CASES_FOR_C3)
    most_left = 0
    for at in np.argsort(-_correlations(subject)):  # A strong one first cuts the others short.
        column, target = _ordered(subject)[rows, at], _target(subject)[rows]
        column, target = column[~np.isnan(column)], target[~np.isnan(column)]
        x, y = _ranks(column), _ranks(target)
        if 6 * np.sum((x - y) ** 2) > len(x) ** 3 - len(x):
            y = _ranks(-target)
        most_left = max(most_left, cases_left(x, y, most_left))
    return 1 - most_left / len(rows)


@_regression("C4", "Collective attribute efficiency", "[0, 1]", HIGHER)
def collective_efficiency(subject: Subject) -> float:
    """The share of cases that no attribute's line comes within 0.1 of. O(d² n log n).

    Each attribute is used once, as in the paper; the authors' code reuses them.
    """
    values, target = _ordered(subject), _target(subject)
    while len(target) and values.shape[1]:
        best = int(_spearman(values, target).argmax())
        present = ~np.isnan(values[:, best])
        left = ~present
        if present.any():
            x, y = centred(values[present, best, None])[:, 0], target[present]
            fitted = y.mean() + x * (x @ y) / (x @ x or 1)
            left[present] = np.abs(y - fitted) > _EXPLAINED
        values, target = np.delete(values[left], best, axis=1), target[left]
    return len(target) / len(subject.cases) if _target(subject).any() else 0.0


@shared
def _linear_fit(subject: Subject) -> tuple[Floats, Floats]:
    """Return the least-squares coefficients of the centred attributes, and the residuals."""
    values, target = centred(subject.encoded(subject.values)), _target(subject)
    if len(values) <= values.shape[1] + 1:
        subject.notes.append("means nothing here: so few cases can be fitted exactly")
    slopes = np.linalg.lstsq(values, target - target.mean(), rcond=1e-10)[0]
    return slopes, target - target.mean() - values @ slopes


@_regression("L1", "Mean absolute error of a linear fit", "[0, 0.5]", HIGHER)
def absolute_residual(subject: Subject) -> float:
    """O(n d²)."""
    return float(np.abs(_linear_fit(subject)[1]).mean())


@_regression("L2", "Mean squared error of a linear fit", "[0, 0.25]", HIGHER)
def squared_residual(subject: Subject) -> float:
    """O(n d²)."""
    return float(np.mean(_linear_fit(subject)[1] ** 2))


@shared
def _between_adjacent(subject: Subject) -> tuple[Floats, Floats]:
    """Return a point between each two cases that are adjacent by target, and its target."""
    target = _target(subject)
    order, t = np.argsort(target, kind="stable"), subject.random().random(len(target) - 1)
    points = interpolate(subject, order[:-1], order[1:], t)
    return points, target[order[:-1]] + t * np.diff(target[order])


@_regression("L3", "Nonlinearity of a linear fit", "[0, inf)", HIGHER)
def linear_nonlinearity(subject: Subject) -> float:
    """The fit's mean squared error on interpolated points."""
    points, truth = _between_adjacent(subject)
    values = centred(subject.encoded(points), like=subject.encoded(subject.values))
    return float(np.mean((_target(subject).mean() + values @ _linear_fit(subject)[0] - truth) ** 2))


@_regression("S1", "Output distribution", "[0, 1)", HIGHER)
def output_distribution(subject: Subject) -> float:
    """Target differences summed along the spanning tree, over n. About one pass."""
    tree, target = subject.cases.neighbourhood.spanning_tree(), _target(subject)
    return float(np.abs(target[tree.first] - target[tree.second]).sum()) / len(target)


@_regression("S2", "Input distribution", "[0, sqrt(d))", HIGHER)
def input_distribution(subject: Subject) -> float:
    """Distances summed between cases that are adjacent by target, over n. O(n (d + log n))."""
    order = np.argsort(_target(subject), kind="stable")
    return float(subject.cases.neighbourhood.pair_distances(order[:-1], order[1:]).sum()) / len(
        order
    )


@_regression("S3", "Error of a 1-NN regressor", "[0, 1]", HIGHER)
def nearest_neighbour_error(subject: Subject) -> float:
    """The mean squared leave-one-out error. One pass."""
    target = _target(subject)
    return float(np.mean((target[subject.cases.neighbours(1)[:, 0]] - target) ** 2))


@_regression("S4", "Nonlinearity of a 1-NN regressor", "[0, 1]", HIGHER)
def nearest_neighbour_nonlinearity(subject: Subject) -> float:
    """The mean squared error of 1-NN on interpolated points. One pass."""
    points, truth = _between_adjacent(subject)
    return float(np.mean((_target(subject)[nearest_to_points(subject, points)] - truth) ** 2))
