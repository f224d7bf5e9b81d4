"""Which cases have the same attributes, by hashes that do not depend on the order of the rows."""

import numpy as np
import pandas as pd
from pandas.util import hash_array

from cbr.arrays import Array, Ints, frozen
from cbr.cases.casebase import CaseBase, once_per_case_base
from cbr.cases.table import Table
from cbr.search.spanning import join, join_marked

_CELLS_AT_ONCE = 2**16
_FIRST_COLUMNS = 32  # So many tell most rows of a wide table apart.


def identical(cases: CaseBase) -> Ints:
    """Number the cases alike if their values are the same, missing ones too.

    Cases without attributes are identical if their distance is 0.
    """
    if not cases.table.names:
        return joined_within(cases, np.arange(len(cases)), 0.0)
    return lowest_positions(row_hashes(cases))


def joined_within(cases: CaseBase, members: Ints, distance: float) -> Ints:
    """Join each pair of ``members`` that is at most this far apart, in either direction."""
    groups = np.arange(len(cases))
    radii = np.full(len(members), np.nextafter(distance, np.inf))
    for queries, others, inside in cases.neighbourhood.within(members, radii, members):
        join_marked(groups, queries, others, inside)
    join(groups, np.empty(0, np.int64), np.empty(0, np.int64))
    return groups


def lowest_positions(keys: Array) -> Ints:
    """Return, for each key, the first position that has it."""
    codes = pd.factorize(keys)[0]
    return np.flatnonzero(~pd.Index(codes).duplicated())[codes]


def one_of_each(cases: CaseBase, groups: Ints) -> Ints:
    """Return the first case of each group, in an order that follows from their values."""
    firsts = np.flatnonzero(groups == np.arange(len(cases)))
    return firsts[np.argsort(row_hashes(cases)[firsts], kind="stable")]


@once_per_case_base
def row_hashes(cases: CaseBase) -> Array:
    """Return 64 bits for each case. Among a million rows, two collide once in 40 million tables."""
    table, everyone = cases.table, np.arange(len(cases))
    step = max(1, -(-len(table.names) // _FIRST_COLUMNS))
    hashes = _hashes(table, everyone, step)
    if step > 1:
        alike = np.flatnonzero(pd.Index(hashes).duplicated(keep=False))
        hashes[alike] = _hashes(table, alike, 1)
    return frozen(hashes)


def _hashes(table: Table, rows: Ints, step: int) -> Array:
    """Hash every ``step``-th attribute. A category enters by its text: its code is by row order."""
    categories = table.categories[::step]
    by_text = {
        at: np.append(hash_array(np.array([repr(each) for each in known], object)), np.uint64(0))
        for at, known in enumerate(categories)
        if known is not None
    }
    factors = hash_array(np.arange(1, len(table.names) + 1)[::step]) | np.uint64(1)
    hashes = np.zeros(len(rows), dtype=np.uint64)
    height = max(256, _CELLS_AT_ONCE // max(1, len(table.names)))
    for first in range(0, len(rows), height):
        values = table.take(rows[first : first + height]).values[:, ::step].astype(np.float64)
        missing = np.isnan(values)
        bits = np.where(missing, np.inf, values + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
        for at, known in by_text.items():
            bits[:, at] = known[np.where(missing[:, at], -1, values[:, at]).astype(np.int64)]
        hashes[first : first + height] = hash_array(bits.ravel()).reshape(bits.shape) @ factors
    return hashes
