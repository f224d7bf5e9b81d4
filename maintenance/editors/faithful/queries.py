"""The queries that judge a kept set: the real cases, and made-up ones near them."""

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.search.neighbourhood import Neighbourhood
from cbr.similarity.fitted import FittedMetric

# These were set on half of the families of the classification sets.
_MOST_COPIES = 8  # Made-up queries for each case,
_MOST_MADE_UP, _MOST_CELLS_MADE_UP = 12_000, 10**6  # unless they would pass these.
_DONORS = 5  # A made-up query mixes a case's attributes with those of so many neighbours.
_OWN_SHARE = 0.5  # The share of the attributes that it takes from the case itself.
_TEACHERS = 3
_SOFT = 0.0


class Queries:
    """The cases come first, each with its own solution as the truth. No case votes on its group.

    The truth of a made-up query is the whole case base's vote on it. So a query's truth is a few
    ``solutions``, each with its share.
    """

    def __init__(self, cases: CaseBase, k: int, random: np.random.Generator) -> None:
        self._cases, everyone = cases, np.arange(len(cases))
        self.origins = np.tile(everyone, 1 + _copies(cases))  # The case that each one is made from.
        made_up = np.arange(len(cases), len(self.origins))
        self._groups = cases.group_codes
        self._values = cases.values
        self._whole = cases.neighbourhood
        if len(made_up):
            self._values = np.vstack([cases.values, _mixed(cases, self.origins[made_up], random)])
            self._whole = self._neighbourhood(cases.fitted_metric)
            if self._groups is not None:
                self._groups = np.append(self._groups, made_up)
        width = min(max(k, _TEACHERS), len(cases))
        teachers, _ = self._whole.search(made_up, everyone, width)
        self.solutions = cases.targets[np.vstack([np.tile(everyone[:, None], width), teachers])]
        self.shares = np.full(self.solutions.shape, 1 / width)
        if _SOFT:
            self.shares[:] = 1 - _SOFT * np.arange(width) / width
            self.shares /= self.shares.sum(axis=1, keepdims=True)

    def __len__(self) -> int:
        return len(self.origins)

    def nearest(
        self, members: Ints, count: int, metric: FittedMetric | None
    ) -> tuple[Ints, Floats]:
        """Return each query's nearest members and their distances, by any metric or the usual."""
        engine = self._whole if metric is None else self._neighbourhood(metric)
        return engine.search(np.arange(len(self)), members, count, self._groups)

    def _neighbourhood(self, metric: FittedMetric) -> Neighbourhood:
        everyone = np.arange(len(self._values))
        return Neighbourhood(metric.space(self._values), everyone, np.zeros(len(everyone)), 0)


def _copies(cases: CaseBase) -> int:
    """A user's own similarity cannot measure made-up cases, and a large case base needs none."""
    if not cases.measures_values:
        return 0
    return min(_MOST_COPIES, _MOST_MADE_UP // len(cases), _MOST_CELLS_MADE_UP // cases.values.size)


def _mixed(cases: CaseBase, origins: Ints, random: np.random.Generator) -> Floats:
    """Take each attribute from a case or from one of its neighbours."""
    neighbours, width = cases.neighbours(_DONORS), cases.values.shape[1]
    places = random.integers(neighbours.shape[1], size=(len(origins), width))
    is_own = random.random(places.shape) < _OWN_SHARE
    donors = np.where(is_own, origins[:, None], neighbours[origins[:, None], places])
    return cases.values[donors, np.arange(width)]
