"""How kept cases will answer queries: the interface that every kind of reasoner has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from sklearn.base import BaseEstimator

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase, Split
from cbr.errors import InputError
from cbr.similarity.fitted import FittedMetric

MAJORITY, SIMILARITY, DISTANCE = VOTES = ("majority", "similarity", "distance")
USUAL_K = 3


class ReasonerError(InputError):
    """The user's own reasoner raised an exception on some kept cases."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Answers:
    """What a reasoner made of some held-out cases. Each array has a row for each case."""

    losses: Floats  # The chance of a wrong class, or the expected squared error.
    votes: Floats  # The solutions that were voted for, in the units of the case base's targets.
    shares: Floats  # Each vote's share. A row sums to 1.
    truth: Floats

    @cached_property
    def misranked(self) -> Floats:
        """For each case: how many of those of other classes get more of its class's vote than it.

        That is a share, and a tie counts half. So its mean over a class is 1 less the class's AUC.
        """
        truth, total = self.truth.astype(np.int64) + 1, len(self.truth)  # An unseen class is -1.
        width = int(max(self.votes.max() + 1, truth.max())) + 1
        cells = np.arange(total)[:, None] * width + self.votes.astype(np.int64) + 1
        cells, which = np.unique(cells.ravel(), return_inverse=True)
        scores = np.bincount(which, self.shares.ravel()).round(9)
        cases, classes = np.divmod(cells, width)
        is_own, own = classes == truth[cases], np.zeros(total)
        own[cases[is_own]] = scores[is_own]
        # One sorted list holds every class's rivals, since no score reaches 2.
        rivals = np.sort((2 * classes + scores)[~is_own & (scores > 0)])
        first_above = rivals.searchsorted(2 * truth + own, side="right")
        above = rivals.searchsorted(2 * truth + 2) - first_above
        others = total - np.bincount(truth)[truth]
        tied = np.where(own > 0, first_above - rivals.searchsorted(2 * truth + own), others - above)
        return np.where(others > 0, (above + tied / 2) / np.maximum(others, 1), 0.5)


@dataclass(frozen=True, kw_only=True)
class Reasoner(ABC):
    """A rule by which the ``k`` nearest kept cases answer a query.

    Attributes
    ----------
    key
        Its name in options and stored files.
    description
        Completes "The figure is for ...".
    needs_saving
        Whether it holds more than the kept file does.
    is_knn
        Whether it is known to be just the k-NN rule, so that what is known of those applies.
    """

    key: ClassVar[str]
    description: ClassVar[str]
    needs_saving: ClassVar[bool] = False
    is_knn: ClassVar[bool] = True
    room_for_ties: ClassVar[int] = 0  # How many more than k neighbours its ``losses`` looks at.

    k: int = USUAL_K
    vote: str = MAJORITY

    @property
    def list_length(self) -> int:
        """How many neighbours ``losses`` needs."""
        return self.k + self.room_for_ties

    @property
    def needs_majority(self) -> bool:
        """Whether an editor should count a tied vote as lost."""
        return False

    def check(self, cases: CaseBase) -> None:  # noqa: B027
        """Refuse cases that it cannot answer from."""

    @abstractmethod
    def stored(self, cases: CaseBase, kept: Mask) -> CaseBase:
        """Return the kept cases as the reasoner holds them."""

    def own_metrics(self, cases: CaseBase, members: Ints) -> list[FittedMetric]:
        """Return each way in which it may measure with these members, unless as ``cases`` do."""
        return []

    @abstractmethod
    def handed_over(self, cases: CaseBase, positions: Ints) -> CaseBase:
        """As ``stored``, in the order given and with nothing of the other cases."""

    @abstractmethod
    def fitted(self, cases: CaseBase, positions: Ints) -> BaseEstimator:
        """Return the estimator that holds some cases. Their order may settle its ties."""

    def losses(
        self, cases: CaseBase, indices: Ints, distances: Floats, weights: Floats, truth: Floats
    ) -> Floats:
        """Return the loss of each list of neighbours. A list that runs out ends in -1."""
        if not cases.solutions.are_present:
            return cases.match_losses(distances[:, 0])
        predicted = cases.solutions.combine(indices[:, : self.k], weights[:, : self.k])
        return cases.solutions.losses(predicted, truth)

    def answers(self, split: Split, kept: Mask) -> Answers:
        """Put a split's held-out cases to the kept cases of its base."""
        stored = split.base if kept.all() else self.stored(split.base, kept)
        found, distances = stored.retrieve_values(split.queries, self.list_length)
        indices, weights = np.flatnonzero(kept)[found], vote_weights(self.vote, stored, distances)
        voting = weights[:, : self.k]
        return Answers(
            losses=self.losses(split.base, indices, distances, weights, split.truth),
            votes=split.base.targets[indices[:, : self.k]],
            shares=voting / voting.sum(axis=1, keepdims=True),
            truth=split.truth,
        )


class Similarities(Protocol):
    """What turns distances into similarities, as a case base does."""

    def similarity(self, distances: Floats) -> Floats: ...


def vote_weights(vote: str, stored: Similarities, distances: Floats) -> Floats:
    """Return how much each neighbour counts. Under ``distance``, exact matches outweigh all."""
    if vote == MAJORITY:
        return np.ones(distances.shape)
    if vote == SIMILARITY:
        weights = stored.similarity(distances)
        return np.where(weights[:, :1] > 0, weights, 1.0)  # Neighbours that are all 0 count alike.
    nearest = distances[:, :1]
    with np.errstate(invalid="ignore"):
        return np.where(distances == nearest, 1.0, nearest / distances)
