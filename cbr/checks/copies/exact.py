"""Telling copies of a record from rows that coincide by chance.

A new query can repeat a coincidence, so folds may split it. It cannot repeat a copy.

Chance repeats the likely rows, whereas copying repeats likely and unlikely rows alike. So the
unlikely rows show how much copying there is, and a repeated row is a copy if copying explains it
better than chance does.
"""

import numpy as np
import pandas as pd
from pandas.util import hash_array
from scipy.special import gammainc

from cbr.arrays import Floats, Ints, Mask, frozen
from cbr.cases.casebase import CaseBase, once_per_case_base
from cbr.checks.copies.identity import identical, one_of_each

# A row is a copy on its own evidence if chance would repeat so few such rows in the whole table.
_NEVER_BY_CHANCE = 1e-3
_STANDARD_ERRORS = 3.0
# A row, such as all zeros, is a common value if it passes both: a share of all the cases, and a
# multiple of the usual repeated row.
_COMMON_SHARE, _COMMON_MULTIPLE = 0.02, 5
_COARSE = 32  # Values.
_FINE_ENOUGH = 8  # Attributes with more values than that, to tell most rows apart by.
_MOST_CELLS = 5_000_000  # In a larger table, near misses are not counted.
_PAIRS_OF_ROWS = 2000  # To find which attribute depends on which.
_PARENTS = 32  # How many of the attributes before it each is compared with.


@once_per_case_base
def copies(cases: CaseBase) -> Ints:
    """Number the cases alike if they are copies of one record, whatever their labels.

    It costs one pass over the table, and a second if any rows are identical.
    """
    groups = identical(cases)
    distinct = one_of_each(cases, groups)
    is_copied = np.zeros(len(cases), dtype=bool)
    if 1 < len(distinct) < len(cases):
        sizes = np.bincount(groups)[distinct]
        is_copied[distinct] = _copied(sizes, _expected(cases, distinct, sizes))
    return frozen(np.where(is_copied[groups], groups, np.arange(len(cases))))


def _copied(sizes: Ints, expected: Floats) -> Mask:
    """Say which distinct rows are copied, from how often each occurs and is expected to."""
    unlikely = expected <= np.median(expected)
    # If most records are copied, there were fewer draws in which to coincide than there are cases.
    by_chance = _tail(expected / np.median(sizes[unlikely]), sizes)
    is_copied = (sizes > 1) & (expected * len(sizes) < _NEVER_BY_CHANCE)
    for least in (2, 3):  # Triples can stand out where pairs do not.
        copying = _excess(sizes[unlikely] >= least, _tail(expected[unlikely], least))
        is_copied |= (sizes >= least) & (by_chance < copying)
    return is_copied & ~_common(sizes)


def _tail(expected: Floats, size: Ints | int) -> Floats:
    """Return the chance that a row which occurs at all does so at least ``size`` times.

    It is Poisson's or, since the expected count is a rough estimate, a heavier geometric tail.
    """
    expected = np.maximum(expected, 1e-300)
    poisson = gammainc(size, expected) / gammainc(1, expected)
    return np.maximum(poisson, (expected / (1 + expected)) ** (size - 1))


def _excess(repeated: Mask, by_chance: Floats) -> float:
    """Return a cautious estimate of the share of rows that are repeated, and not by chance."""
    error = np.sqrt(np.sum(by_chance * (1 - by_chance)) + 1)
    excess = repeated.sum() - by_chance.sum() - _STANDARD_ERRORS * error
    return max(excess, 0) / max(np.sum(1 - by_chance), 1)


def _common(sizes: Ints) -> Mask:
    # Three imagined pairs keep a lone common row from being the usual one.
    usual = np.median(np.append(sizes[sizes > 1], [2, 2, 2]))
    return (sizes > _COMMON_SHARE * sizes.sum()) & (sizes > _COMMON_MULTIPLE * usual)


def _expected(cases: CaseBase, distinct: Ints, sizes: Ints) -> Floats:
    """Return how often chance would give each distinct row. Each estimate errs on the low side."""
    if not cases.table.names:
        return len(cases) * _chance_by_distances(cases, distinct)
    by_model = len(cases) * _chance_by_values(cases, distinct)
    return np.maximum(by_model, _near_misses(cases, distinct, sizes))


def _near_misses(cases: CaseBase, distinct: Ints, sizes: Ints) -> Floats:
    """Return the mean count of the rows that a change to one coarse attribute would make.

    A row that occurs by chance is about as likely as those, however the attributes depend on
    each other.
    """
    misses = np.zeros(len(distinct))
    if len(distinct) * len(cases.table.names) > _MOST_CELLS:
        return misses
    columns = cases.values[distinct].T
    steps = np.diff(np.sort(columns[:, : 4 * _COARSE])) > 0
    fine = np.flatnonzero(steps.sum(axis=1) >= _COARSE)[:_FINE_ENOUGH]
    if len(fine) and not pd.DataFrame(columns[fine].T).duplicated().any():
        return misses  # Any two rows differ in an attribute that is not coarse.
    codes = np.array([pd.factorize(column, use_na_sentinel=False)[0] for column in columns])
    alternatives = codes.max(axis=1)
    keys = codes * len(codes) + np.arange(len(codes))[:, None]
    parts = np.reshape(hash_array(keys.ravel()), keys.shape)
    whole = parts.sum(axis=0)
    for at in np.flatnonzero((alternatives > 0) & (alternatives < _COARSE)):
        rest = pd.factorize(whole - parts[at])[0]
        misses += (np.bincount(rest, sizes)[rest] - sizes) / alternatives[at]
    return misses / np.count_nonzero(alternatives)


def _chance_by_values(cases: CaseBase, distinct: Ints) -> Floats:
    """Return the chance that a new record equals each distinct row, judging by the other rows.

    It is a product over the attributes, of the share of rows with the same value among those that
    have agreed so far. As those run out, the share among the rows that agree on the most telling
    earlier attribute takes over, as in a Chow-Liu tree. That runs low for few attributes, since no
    other row agrees on them all, so the chance is at least what independent attributes would give.
    """
    chained, independent = np.ones((2, len(distinct)))
    everyone = so_far = np.zeros(len(distinct), dtype=np.int64)
    codes: dict[int, Ints] = {}
    for at, parent in _dependences(cases.table.take(distinct[:_PAIRS_OF_ROWS]).values):
        own = codes[at] = pd.factorize(cases.values[distinct, at], use_na_sentinel=False)[0]
        overall = np.bincount(own)[own] / len(distinct)
        given_parent = _share_alike(codes.get(parent, everyone), own, overall)
        chained *= _share_alike(so_far, own, given_parent)
        independent *= overall
        chance = np.maximum(chained, independent)
        so_far = _both(so_far, own)
        if len(codes) > _PARENTS:
            del codes[next(iter(codes))]
        if chance.max() * len(cases) * len(distinct) < _NEVER_BY_CHANCE:
            break
    return chance


def _dependences(values: Floats) -> list[tuple[int, int]]:
    """Return the attributes, coarsest first, each with the earlier one that says most about it."""
    values = np.nan_to_num(values, nan=np.inf)
    shifts = range(1, min(len(values), 1 + -(-_PAIRS_OF_ROWS // len(values))))
    agrees = np.vstack([values == np.roll(values, shift, axis=0) for shift in shifts])
    counts = agrees.sum(axis=0)
    order = np.argsort(-counts, kind="stable")
    found = [(int(order[0]), -1)]
    for place, at in enumerate(order[1:], 1):
        earlier = order[max(0, place - _PARENTS) : place]
        together = np.sum(agrees[:, earlier] & agrees[:, [at]], axis=0)
        found.append((int(at), int(earlier[np.argmax(together / (counts[earlier] + 1))])))
    return found


def _share_alike(context: Ints, own: Ints, prior: Floats) -> Floats:
    """Return the share of the other rows of each row's context that have its value.

    The prior counts as one row for each value in the context, as in Witten-Bell smoothing.
    """
    both = _both(context, own)
    alike = np.bincount(both)[both]
    values = np.bincount(context, 1 / alike)[context]
    return (alike - 1 + values * prior) / (np.bincount(context)[context] - 1 + values)


def _both(first: Ints, second: Ints) -> Ints:
    pairs = first * (second.max() + 1) + second
    return pairs if pairs.max() < 4 * len(pairs) else pd.factorize(pairs)[0]


def _chance_by_distances(cases: CaseBase, distinct: Ints) -> Floats:
    """As ``_chance_by_values``, roughly, for cases that have only distances.

    Coincidence needs a coarse space, in which the same few distances recur. It is likeliest for
    the rows that are one smallest step from another.
    """
    nearest = cases.neighbourhood.search(distinct, distinct, 1)[1][:, 0]
    _, which, counts = np.unique(
        nearest.astype(np.float32), return_inverse=True, return_counts=True
    )
    recurring = np.mean(counts[which] > 2)  # Two rows that are each other's nearest always tie.
    return recurring * (nearest.min() / nearest) ** 2 / len(distinct)
