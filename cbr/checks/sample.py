"""A few of the cases, and simple ways to predict their solutions."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.util import hash_array
from scipy.stats import rankdata

from cbr.arrays import Floats, Ints, Mask, Singles
from cbr.cases.casebase import CaseBase
from cbr.checks.copies import copies
from cbr.checks.copies.identity import row_hashes
from cbr.similarity.scaling import (
    standardised,
)

SAMPLE_SIZE = 1000
_QUERIES = 400
_CELLS_AT_ONCE = 2**20
_MOST_CATEGORIES = 50  # An attribute with more is left out of distances.
_SMALL_CLASS = 10  # A smaller class weighs less than the others, since its errors are mostly luck.


def shuffled_records(cases: CaseBase) -> Ints:
    """Return one case of each record, in an order that follows from their values and solutions."""
    hashes = row_hashes(cases)
    keys = hash_array(hashes + cases.solutions.fingerprints(hashes))
    order = np.argsort(keys)
    order = order[~pd.Index(copies(cases)[order]).duplicated()]
    # Rows that coincide get keys of their own, or they would all sit together.
    turns = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return order[np.argsort(hash_array(keys[order] + hash_array(turns)))]


class Sample:
    """Some cases in a given order. Errors are shares of what guessing blindly would make.

    Classes weigh the same, and a numeric target enters by its rank, so that neither a large class
    nor an outlier decides.
    """

    def __init__(self, cases: CaseBase, rows: Ints) -> None:
        self.rows = rows
        self.values = cases.table.take(rows).values
        self.targets = cases.targets[rows]
        self.nominal = cases.table.nominal
        self.is_numeric = cases.solutions.is_averaged
        if self.is_numeric:
            self.solutions = rankdata(self.targets)[:, None]
            self.weights = np.ones(len(rows))
        else:
            codes = pd.factorize(cases.codes[rows])[0]
            self.solutions = (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float64)
            self.weights = 1 / np.maximum(np.bincount(codes), _SMALL_CLASS)[codes]
        self._used = cases.weights > 0

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def votes(self) -> Floats:
        """What each case adds to a prediction: its weighted solution, and then its weight."""
        return np.column_stack([self.solutions, np.ones(len(self))]) * self.weights[:, None]

    @cached_property
    def blind_error(self) -> float:
        """The mean loss of the best constant prediction. It is 0 if all solutions are the same."""
        return float(self._losses(np.tile(self.votes.sum(axis=0), (len(self), 1))).mean())

    def blind_errors(self, among: Mask) -> Floats:
        """Return the errors of some cases under the constant prediction that suits them best."""
        return self.errors(np.tile(self.votes[among].sum(axis=0), (len(self), 1)))[among]

    def errors(self, votes: Floats) -> Floats:
        """Return the errors of the first cases, given the sum of the votes on each."""
        has_voter = votes[:, -1:] > 1e-9
        return self._losses(np.where(has_voter, votes, self.votes.sum(axis=0))) / self.blind_error

    def errors_by_value(self, codes: Ints) -> Floats:
        """Predict each case from the others with the same code."""
        sums = np.zeros((codes.max() + 1, self.votes.shape[1]))
        np.add.at(sums, codes, self.votes)
        return self.errors(sums[codes] - self.votes)

    def errors_by_neighbours(self, indices: Ints) -> Floats:
        """Predict the first cases from their lists of neighbours."""
        return self.errors(self.votes[indices].sum(axis=1))

    def codes(self, at: int) -> Ints:
        """Number an attribute's values from 0. Missing is a value like any other."""
        return pd.factorize(self.values[:, at], use_na_sentinel=False)[0]

    def distances(self, without: Collection[int]) -> Singles:
        """Return what ranks the cases for each of the first few, by the other attributes."""
        points, owners = self._points
        block = _ranking(points[:, np.isin(owners, list(without))])
        np.subtract(self._ranking_by_all, block, out=block)
        np.fill_diagonal(block, np.inf)
        return block

    @cached_property
    def sizes_of_values(self) -> tuple[Ints, Ints]:
        """For each attribute, how many values it has, and how many cases have its commonest."""
        blocks = np.array_split(self.values, self.values.size // _CELLS_AT_ONCE + 1, axis=1)
        counts, commonest = np.hstack([_sizes_of_values(each) for each in blocks])
        return counts, commonest

    @cached_property
    def could_be_codes(self) -> Mask:
        """Which attributes hold categories or whole numbers."""
        return ~np.any(np.abs(self.values - np.rint(self.values)) > 0, axis=0)

    def _losses(self, votes: Floats) -> Floats:
        solutions, weights = self.solutions[: len(votes)], self.weights[: len(votes)]
        if self.is_numeric:
            return np.abs(votes[:, 0] / votes[:, 1] - solutions[:, 0])
        return weights * (1 - solutions[np.arange(len(votes)), votes[:, :-1].argmax(axis=1)])

    @cached_property
    def _ranking_by_all(self) -> Singles:
        return _ranking(self._points[0])

    @cached_property
    def _points(self) -> tuple[Singles, Ints]:
        """Standardised numbers and an indicator for each category; and the attribute of each."""
        counts = self.sizes_of_values[0]
        numeric = np.flatnonzero(self._used & ~self.nominal & (counts > 1))
        parts, owners = [standardised(self.values[:, numeric].astype(np.float64))], [numeric]
        for at in np.flatnonzero(self._used & self.nominal & (counts <= _MOST_CATEGORIES)).tolist():
            parts.append(self.codes(at)[:, None] == np.arange(counts[at]))
            owners.append(np.full(counts[at], at))
        return np.hstack(parts, dtype=np.float32), np.concatenate(owners)


def _sizes_of_values(values: Floats) -> Ints:
    ordered = np.sort(np.nan_to_num(values, nan=np.inf), axis=0)
    starts = np.vstack([np.ones((1, ordered.shape[1]), bool), ordered[1:] != ordered[:-1]])
    places = np.arange(len(values))[:, None]
    runs = places - np.maximum.accumulate(places * starts, axis=0) + 1
    return np.array([starts.sum(axis=0), runs.max(axis=0)])


def _ranking(points: Singles) -> Singles:
    """Return squared distances from the first points, less each one's own squared length."""
    queries = np.column_stack([-2 * points, np.ones(len(points), np.float32)])[:_QUERIES]
    return queries @ np.column_stack([points, np.sum(points**2, axis=1)]).T


def clearly_exceeds(errors: Floats, others: Floats) -> bool:
    """Say whether the first errors are higher than the others by three standard errors."""
    size = min(len(errors), len(others))
    differences = errors[:size] - others[:size]
    return bool(differences.mean() > 3 * differences.std() / np.sqrt(size))
