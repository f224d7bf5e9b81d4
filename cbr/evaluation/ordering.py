"""Seeded orders, folds and samples that do not depend on how a file happens to be sorted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.util import hash_array

from cbr.arrays import Array, Ints
from cbr.cases.casebase import CaseBase

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_CELLS_AT_ONCE = 2**18
_MOST_CELLS_HASHED, _LEAST_COLUMNS_HASHED = 2**21, 16


def canonical_order(cases: CaseBase, seed: int) -> Ints:
    """Return a shuffle that follows from the cases' values and the seed alone.

    Values enter by their rank, so units and number formats do not matter. A class enters by its
    members, never by its name. Identical cases go by id.
    """
    content, tiebreak = _content(cases)
    solutions = _mixed(cases.solutions.fingerprints(content))
    key = _mixed(content + solutions + _mixed(np.array([int(seed) % 2**63])))
    order = np.argsort(key)
    if np.all(np.diff(key[order]) != 0):
        return order[np.argsort(_mixed(key[order] + _mixed(np.zeros(1))), kind="stable")]
    order = np.lexsort((_ranks(np.array(list(map(str, cases.ids)), dtype=object)), tiebreak, key))
    # Copies of a case get keys of their own, or they would all sit together.
    copies = pd.Series(key[order]).groupby(key[order]).cumcount().to_numpy()
    return order[np.argsort(_mixed(key[order] + _mixed(copies)), kind="stable")]


def shuffled(cases: CaseBase, seed: int) -> CaseBase:
    """Return the cases in canonical order, marked so that no editor leans on that order."""
    return cases.take(canonical_order(cases, seed)).replace(order_is_final=False)


def _content(cases: CaseBase) -> tuple[Array, Array]:
    """Return a hash of each case that ignores the order of the columns, and one that does not."""
    content, tiebreak = np.zeros((2, len(cases)), dtype=np.uint64)
    if not cases.table.names:
        everyone = np.arange(len(cases))
        for case in everyone:
            distances = cases.neighbourhood.distances(everyone[case, None], everyone)[0]
            content[case] = _mixed(distances.astype(np.float32).view(np.uint32)).sum()
    for ranks in _column_ranks(cases):
        hashes = _mixed(ranks[ranks.any(axis=1)])
        content += _mixed(hashes + hashes.sum(axis=1, keepdims=True)).sum(axis=0)
        for column in hashes:
            tiebreak = _mixed(tiebreak + column)
    return content, tiebreak


def _column_ranks(cases: CaseBase) -> Iterator[Ints]:
    """Yield the ranks of the values in a block of columns at a time, one column to a row."""
    columns = np.arange(len(cases.table.names))
    if len(cases) * len(columns) > _MOST_CELLS_HASHED:  # Some columns tell most cases apart.
        columns = columns[:: max(1, len(columns) // _LEAST_COLUMNS_HASHED)]
    width = max(1, _CELLS_AT_ONCE // len(cases))
    for first in range(0, len(columns), width):
        some = columns[first : first + width]
        block = np.array(cases.values[:, some].T, dtype=np.float64, order="C")
        for column, known in zip(block, (cases.table.categories[at] for at in some), strict=True):
            if known is not None:
                by_text = _ranks(np.array([str(each).casefold() for each in known], dtype=object))
                column[:] = np.append(by_text, -1)[np.nan_to_num(column, nan=-1).astype(np.int64)]
        ranks = pd.DataFrame(block).rank(axis=1, method="dense", na_option="bottom")
        yield ranks.to_numpy(dtype=np.int64) - 1


def _ranks(values: Array) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _mixed(numbers: Array) -> Array:
    """Scramble integers by a step of SplitMix64, which is the same on every platform."""
    return hash_array(numbers.astype(np.uint64).ravel() + _INCREMENT).reshape(numbers.shape)


def stratified_folds(cases: CaseBase, count: int) -> Ints:
    """Deal cases that are already shuffled into folds, class by class or along the target.

    A group goes whole, the largest first, to the fold that has least of its class.
    """
    if cases.group_codes is not None:
        return _folds_of_groups(cases, cases.group_codes, count)[cases.group_codes]
    folds = np.empty(len(cases), dtype=np.int64)
    folds[cases.solutions.dealing_order(count)] = np.arange(len(cases)) % count
    return folds


def _folds_of_groups(cases: CaseBase, groups: Ints, count: int) -> Ints:
    sizes, folds = np.bincount(groups), np.empty(groups.max() + 1, dtype=np.int64)
    classes = cases.codes[np.unique(groups, return_index=True)[1]]
    is_pure = np.bincount(groups, cases.codes != classes[groups]) == 0
    strata = np.where(
        is_pure, classes, len(cases.classes)
    )  # Mixed groups are a class of their own.
    totals, by_stratum = [0] * count, [[0] * count for _ in range(len(cases.classes) + 1)]
    for group in np.argsort(-sizes, kind="stable").tolist():
        held = by_stratum[strata[group]]
        _, _, fold = min(zip(held, totals, range(count), strict=True))
        folds[group] = fold
        held[fold] += sizes[group]
        totals[fold] += sizes[group]
    return folds


def class_turns(codes: Ints) -> Ints:
    """Return how many cases of its class come before each case."""
    order, sizes, turns = np.argsort(codes, kind="stable"), np.bincount(codes), np.empty_like(codes)
    turns[order] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return turns


def stratified_sample(cases: CaseBase, size: int) -> Ints:
    """Return the ascending positions of the first cases of each class, in proportion."""
    priority = (class_turns(cases.codes) + 0.5) / cases.class_sizes[cases.codes]
    return np.sort(np.argsort(priority, kind="stable")[:size])
