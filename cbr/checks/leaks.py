"""Attributes that give the answer away.

An honest attribute can be strong, but then the others know much of what it knows. A leak is one
that alone is nearly always right, and far ahead of all the others together; or that is the solution
under another name.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from cbr.arrays import Floats
from cbr.checks.sample import Sample, clearly_exceeds

# Errors are shares of a blind guess's. A flag may be wrong more often than a measurement, since
# strong honest measurements are the more common.
_WEAKEST_FLAG, _WEAKEST_MEASUREMENT = 0.3, 0.15
_LEAD_FACTOR, _LEAD = 3.0, 0.2  # The others err so many times as much, and so much more.
_SAME_RANKS = 0.9995  # The rank correlation of a numeric target with itself in other units.
_IN_LINE = 0.99  # Pearson's correlation.
_FEWEST_IN_A_CLASS = 5
_FEW_VALUES = 12
_MOST_EXAMINED = 40
_WINDOW = 3  # Cases on each side, in the order of a measurement.
_VOTERS = 5
_LARGEST_FAMILY, _AS_STRONG = 4, 0.1


@dataclass(frozen=True, kw_only=True)
class _Predictor:
    at: int
    errors: Floats
    is_flag: bool  # It has a few values, or tells by one value or by being missing.
    is_in_line: bool = False  # With a numeric target. Ranks hide that if the target is skewed.

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    @property
    def is_strong(self) -> bool:
        weakest = _WEAKEST_FLAG if self.is_flag else _WEAKEST_MEASUREMENT
        return self.is_in_line or self.error <= weakest


def leaks(sample: Sample, columns: list[int], set_aside: list[int]) -> list[int]:
    """Return those of the columns that give the answer away, the plainest first.

    The attributes in ``set_aside`` are already in doubt, so they do not speak for the honest ones.
    """
    if sample.blind_error == 0:
        return []
    predictors = [_best_predictor(sample, at) for at in _most_telling(sample, columns)]
    predictors.sort(key=lambda each: each.error)
    strong = [each for each in predictors if each.is_strong]
    renamed = [each.at for each in strong if _is_the_solution(sample, each)]
    found = []
    for suspect in strong[:_LARGEST_FAMILY]:
        left_out = {suspect.at, *_family(suspect, strong), *renamed, *set_aside}
        others = [each for each in predictors if each.at not in left_out]
        if suspect.at in renamed or _is_far_ahead(sample, suspect, others, left_out):
            found.append(suspect.at)
    return found


def _family(suspect: _Predictor, strong: list[_Predictor]) -> list[int]:
    """Return the flags that do not excuse a suspect: leaks come together, as a flag and a reason.

    Many such flags mean an easy problem.
    """
    family = [
        each.at for each in strong if each.is_flag and each.error <= suspect.error + _AS_STRONG
    ]
    return family if len(family) <= _LARGEST_FAMILY else []


def _is_far_ahead(
    sample: Sample, suspect: _Predictor, others: list[_Predictor], left_out: set[int]
) -> bool:
    def trails(errors: Floats) -> bool:
        least = max(_LEAD_FACTOR * suspect.error, suspect.error + _LEAD)
        return errors.mean() >= least and clearly_exceeds(errors, suspect.errors)

    if not others or not trails(others[0].errors):
        return False
    indices = np.argpartition(sample.distances(left_out), _VOTERS, axis=1)[:, :_VOTERS]
    return trails(sample.errors_by_neighbours(indices))


def _is_the_solution(sample: Sample, predictor: _Predictor) -> bool:
    if sample.is_numeric:
        column = sample.values[:, predictor.at]
        known = ~np.isnan(column)
        return _correlation(rankdata(column[known]), rankdata(sample.targets[known])) >= _SAME_RANKS
    sizes = sample.solutions.sum(axis=0)
    in_a_large_class = sample.solutions @ (sizes >= _FEWEST_IN_A_CLASS) > 0
    is_exact = not predictor.errors[in_a_large_class].any()
    return predictor.is_flag and is_exact and np.sum(sizes >= _FEWEST_IN_A_CLASS) > 1


def _correlation(column: Floats, targets: Floats) -> float:
    """Return the size of the correlation where the column is known, or 0 if either is constant."""
    known = ~np.isnan(column)
    first, second = column[known] - column[known].mean(), targets[known] - targets[known].mean()
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(abs(first @ second) / scale) if scale > 0 else 0.0


def _best_predictor(sample: Sample, at: int) -> _Predictor:
    codes = sample.codes(at)
    if codes.max() < max(_FEW_VALUES, sample.solutions.shape[1]):
        return _Predictor(at=at, errors=sample.errors_by_value(codes), is_flag=True)
    column, sizes = sample.values[:, at], np.bincount(codes)
    if sample.nominal[at]:
        whole = _Predictor(at=at, errors=sample.errors_by_value(codes), is_flag=True)
    else:
        errors = _errors_by_order(sample, column)
        is_in_line = sample.is_numeric and _correlation(column, sample.targets) >= _IN_LINE
        whole = _Predictor(at=at, errors=errors, is_flag=False, is_in_line=is_in_line)
    # A date that only those who left have, or a refund that is 0 for all the others.
    marked = np.isnan(column) if np.isnan(column).any() else codes == sizes.argmax()
    if marked.sum() < _FEWEST_IN_A_CLASS:
        return whole
    by_mark = _Predictor(at=at, errors=sample.errors_by_value(marked.astype(int)), is_flag=True)
    return by_mark if by_mark.is_strong and by_mark.error <= whole.error + _AS_STRONG else whole


def _errors_by_order(sample: Sample, column: Floats) -> Floats:
    """Predict each case from those with its value, and a few on each side if they are too few."""
    order = np.argsort(column, kind="stable")
    ordered, places = column[order], np.arange(len(order))
    first = np.minimum(np.searchsorted(ordered, ordered, "left"), places - _WINDOW).clip(0)
    last = np.maximum(np.searchsorted(ordered, ordered, "right"), places + _WINDOW + 1)
    totals = np.vstack([np.zeros_like(sample.votes[:1]), sample.votes[order].cumsum(axis=0)])
    votes = np.empty_like(sample.votes)
    votes[order] = totals[last.clip(max=len(order))] - totals[first]
    return sample.errors(votes - sample.votes)


def _most_telling(sample: Sample, columns: list[int]) -> list[int]:
    """Of many columns, return those along which the solution changes least often."""
    if len(columns) <= _MOST_EXAMINED:
        return columns
    solutions = sample.solutions[:, 0] if sample.is_numeric else sample.solutions.argmax(1)
    order = np.argsort(np.ascontiguousarray(sample.values[:, columns].T), axis=1, kind="stable")
    steps = np.abs(np.diff(solutions[order], axis=1))
    changes = np.sum(steps if sample.is_numeric else steps > 0, axis=1)
    return [columns[place] for place in np.argsort(changes, kind="stable")[:_MOST_EXAMINED]]
