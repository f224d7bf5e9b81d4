"""The queries that judge a kept set: the real cases, and made-up ones near them."""

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.search.neighbourhood import Neighbourhood
from cbr.similarity.fitted import FittedMetric

# These were set on half of the families of the classification sets.
_COPIES = 3  # Made-up queries for each case. Eight did no better.
_MOST_MADE_UP, _MOST_CELLS_MADE_UP = 6000, 10**6
_DONORS = 5  # A made-up query mixes a case's attributes with those of so many neighbours,
_OWN_SHARE = 0.5  # and takes this share of them from the case itself.
_MADE_UP_WEIGHT = 0.5  # Against 1 for a real case.
_TEACHERS = 12  # So many of all the cases vote on the truth of a made-up query.
_DECAYS = (0.3, 0.5, 0.7, 0.85)  # What each of them may count for, against the one before it.


class Queries:
    """The cases come first, each with its own solution as the truth. No case votes on its group.

    The truth of a made-up query is the whole case base's vote on it. So each query has a row of
    ``solutions``, with their ``shares``. A row of shares sums to the query's weight.
    """

    def __init__(self, cases: CaseBase, random: np.random.Generator) -> None:
        self._cases, self._groups = cases, cases.group_codes
        self._made_up = np.empty((0, len(cases.table.names)))
        self._whole = cases.neighbourhood
        self.solutions, self.shares = cases.targets[:, None], np.ones((len(cases), 1))
        if copies := _copies(cases):
            self._make_up(cases, np.tile(np.arange(len(cases)), copies), random)

    def __len__(self) -> int:
        return len(self.solutions)

    def nearest(
        self, members: Ints, count: int, metric: FittedMetric | None
    ) -> tuple[Ints, Floats]:
        """Return each query's nearest members and their distances, by any metric or the usual."""
        engine = self._whole if metric is None else self._neighbourhood(metric)
        return engine.search(np.arange(len(self)), members, count, self._groups)

    def _make_up(self, cases: CaseBase, origins: Ints, random: np.random.Generator) -> None:
        real, made_up = np.arange(len(cases)), len(cases) + np.arange(len(origins))
        self._made_up = _mixed(cases, origins, random)
        self._whole = self._neighbourhood(cases.fitted_metric)
        if self._groups is not None:
            self._groups = np.append(self._groups, made_up)
        width = min(_TEACHERS, len(cases) - 1)
        teachers, _ = self._whole.search(np.append(real, made_up), real, width, self._groups)
        solutions, weights = cases.targets[teachers[made_up]], _by_rank(cases, teachers[real])
        shares = np.tile(weights, (len(made_up), 1))
        if not cases.solutions.is_averaged:  # Squared shares teach the winner more firmly.
            shares *= (solutions[:, :, None] == solutions[:, None, :]) @ weights
        shares *= _MADE_UP_WEIGHT / shares.sum(axis=1, keepdims=True)
        self.solutions = np.vstack([np.tile(self.solutions, width), solutions])
        self.shares = np.vstack([np.full((len(cases), width), 1 / width), shares])
        if cases.solutions.has_classes and len(cases.classes) < width:  # Fewer columns will do.
            classes = np.arange(len(cases.classes), dtype=np.float64)
            by_class = [(self.shares * (self.solutions == each)).sum(axis=1) for each in classes]
            self.solutions, self.shares = np.tile(classes, (len(self), 1)), np.transpose(by_class)

    def _neighbourhood(self, metric: FittedMetric) -> Neighbourhood:
        values = np.vstack([self._cases.values, self._made_up])
        everyone = np.arange(len(values))
        return Neighbourhood(metric.space(values), everyone, np.zeros(len(everyone)), 0)


def _copies(cases: CaseBase) -> int:
    """A user's own similarity cannot measure made-up cases, and a large case base needs none."""
    if not cases.measures_values:
        return 0
    return min(_COPIES, _MOST_MADE_UP // len(cases), _MOST_CELLS_MADE_UP // cases.values.size)


def _mixed(cases: CaseBase, origins: Ints, random: np.random.Generator) -> Floats:
    """Take each attribute from a case or from one of its neighbours."""
    neighbours, width = cases.neighbours(_DONORS), cases.values.shape[1]
    places = random.integers(neighbours.shape[1], size=(len(origins), width))
    is_own = random.random(places.shape) < _OWN_SHARE
    donors = np.where(is_own, origins[:, None], neighbours[origins[:, None], places])
    # A column gets its draws by its content, so that the order of the columns does not matter.
    content = random.random(len(cases)) @ (cases.values[neighbours[:, 0]] > cases.values)
    return cases.values[donors[:, np.argsort(np.argsort(content))], np.arange(width)]


def _by_rank(cases: CaseBase, neighbours: Ints) -> Floats:
    """Return the weights, nearest first, with which the cases' neighbours predict them best."""

    def total_loss(weights: Floats) -> float:
        predicted = cases.solutions.combine(neighbours, np.tile(weights, (len(cases), 1)))
        return float(cases.solutions.losses(predicted, cases.targets).sum())

    choices: Floats = np.power.outer(_DECAYS, np.arange(neighbours.shape[1]))
    return min(choices, key=total_loss)
