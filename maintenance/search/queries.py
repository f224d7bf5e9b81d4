"""The queries that judge a kept set: the real cases, and made-up ones near them.

A search that is judged by the real cases alone fits their noise. So it also gets made-up queries,
whose truth comes from a *teacher*: kernel ridge regression on all the cases (Saunders, Gammerman
and Vovk 1998). That is smoother and usually more accurate than a vote of a few neighbours, and it
needs only the distances. It costs O(n³), so a large case base, which needs it least, goes without.
"""

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.runtime.threads import serial_blas
from cbr.similarity.fitted import FittedMetric
from maintenance.search.distances import Distances

MOST_TAUGHT = 3000  # Cases. Their kernel takes 36 MB.
_MOST_MADE_UP, _MOST_CELLS_MADE_UP = 6000, 2 * 10**6
_MOST_SOLUTIONS = 12  # Of one query.
# These were set on half of the families of the classification sets.
_DONORS = 5  # A made-up query mixes a case's attributes with those of so many neighbours,
_OWN_SHARE = 0.5  # and takes this share of them from the case itself.
_MADE_UP_WEIGHT = 1.0  # Against 1 for a real case.
_RIDGE = 0.3


class Queries:
    """The cases come first, and then up to so many made-up ``copies`` of each.

    Each query has a row of ``solutions``, the likeliest first, with their ``shares`` of the truth.
    A row of shares sums to the query's weight.
    """

    def __init__(self, cases: CaseBase, copies: int, random: np.random.Generator) -> None:
        self._cases, self._made_up = cases, None
        self.solutions, self.shares = cases.targets[:, None], np.ones((len(cases), 1))
        if copies := min(copies, _most_copies(cases)):
            self._made_up = _mixed(cases, np.tile(np.arange(len(cases)), copies), random)
            self.distances = self.under(cases.fitted_metric)
            self._teach(_taught(cases, self.distances, len(self._made_up)))
        else:
            self.distances = Distances(cases, cases.neighbourhood)

    def __len__(self) -> int:
        return len(self.solutions)

    def under(self, metric: FittedMetric) -> Distances:
        """Return the distances under a metric that need not be the cases' own."""
        return Distances.under(self._cases, metric, self._made_up)

    def _teach(self, predicted: Floats) -> None:
        """Add the made-up queries' truths, given the teacher's prediction of their solutions."""
        cases = self._cases
        if cases.solutions.is_averaged:
            self.solutions = np.vstack([self.solutions, predicted])
            self.shares = np.vstack([self.shares, np.full(predicted.shape, _MADE_UP_WEIGHT)])
            return
        firm = predicted.clip(0, 1) ** 2  # Squared shares teach the winner more firmly.
        firm *= _MADE_UP_WEIGHT / firm.sum(axis=1, keepdims=True)
        shares = np.vstack([cases.solutions.as_vectors(), firm])
        likeliest = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_SOLUTIONS]
        self.solutions = likeliest.astype(np.float64)
        self.shares = np.take_along_axis(shares, likeliest, axis=1)


def _most_copies(cases: CaseBase) -> int:
    """A user's own similarity cannot measure made-up cases."""
    if not cases.measures_values or not 1 < len(cases) <= MOST_TAUGHT:
        return 0
    return min(_MOST_MADE_UP // len(cases), _MOST_CELLS_MADE_UP // cases.values.size)


def _mixed(cases: CaseBase, origins: Ints, random: np.random.Generator) -> Floats:
    """Take each attribute from a case or from one of its neighbours."""
    neighbours, width = cases.neighbours(_DONORS), cases.values.shape[1]
    places = random.integers(neighbours.shape[1], size=(len(origins), width))
    is_own = random.random(places.shape) < _OWN_SHARE
    donors = np.where(is_own, origins[:, None], neighbours[origins[:, None], places])
    # A column gets its draws by its content, so that the order of the columns does not matter.
    content = random.random(len(cases)) @ (cases.values[neighbours[:, 0]] > cases.values)
    return cases.values[donors[:, np.argsort(np.argsort(content))], np.arange(width)]


def _taught(cases: CaseBase, distances: Distances, count: int) -> Floats:
    """Predict the made-up queries' solutions, as vectors. The kernel is exp(-distance / mean)."""
    real, made_up = np.arange(len(cases)), len(cases) + np.arange(count)
    kernel = distances.between(real, real)
    decay = np.float32(-1 / (kernel.mean() or 1))
    np.exp(decay * kernel, out=kernel)
    np.fill_diagonal(kernel, 1 + _RIDGE)
    solutions = cases.solutions.as_vectors()
    mean = solutions.mean(axis=0)
    centred = solutions - mean
    unit = 2.0 ** np.frexp(np.abs(centred).max())[1]  # Any target must fit in single precision.
    with serial_blas:  # So that rounding does not depend on the threads.
        weights = lu_solve(lu_factor(kernel), (centred / unit).astype(np.float32))
        scaled = np.exp(decay * distances.between(made_up, real)) @ weights
    return mean + unit * scaled.astype(np.float64)
