"""How kept cases will answer queries: the interface that every kind of reasoner has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.errors import InputError
from cbr.reasoners.thresholds import LEAST_STRAYS, Matches, Threshold
from cbr.similarity.fitted import FittedMetric

MAJORITY, SIMILARITY, DISTANCE = VOTES = ("majority", "similarity", "distance")
USUAL_K = 3
_TURNS_OF_CLASSES = 5  # To stand in for strays, the classes are held out in so many groups.

# Returns a split's base under the same kind of similarity, learned from only some of its cases.
Relearner: TypeAlias = Callable[[Mask], CaseBase]


class ReasonerError(InputError):
    """The user's own reasoner raised an exception on some kept cases."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Answers:
    """What a reasoner made of some held-out cases. Each array has a row for each case."""

    losses: Floats  # The chance of a wrong class, or the expected squared error.
    votes: Floats  # The solutions that were voted for, in the units of the case base's targets.
    shares: Floats  # Each vote's share. A row sums to 1.
    truth: Floats
    similarities: Floats | None = None  # Of the nearest case, if that is known.
    matches: Matches | None = None  # Under the threshold, if there is one.
    offered: Mapping[str, Matches] = field(default_factory=dict)  # By each way to score them.

    @property
    def misses(self) -> Floats:
        """The losses that a class's recall is made of. Standing in for a stray is not one."""
        return self.losses if self.matches is None else self.matches.losses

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
    threshold: Threshold | None = None  # With none, it always answers.

    @property
    def list_length(self) -> int:
        """How many neighbours it looks at."""
        return max(self.k + self.room_for_ties, self.threshold.list_length if self.threshold else 0)

    @property
    def needs_majority(self) -> bool:
        """Whether an editor should count a tied vote as lost."""
        return False

    def check(self, cases: CaseBase) -> None:
        """Refuse cases that it cannot answer from."""
        if self.threshold is not None:
            self.threshold.check(cases)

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

    def answers(self, split: Split, kept: Mask, relearned: Relearner | None = None) -> Answers:
        """Put a split's held-out cases to the kept cases of its base.

        If the similarity was learned, a class can stand in for strays only once it is ``relearned``
        without that class.
        """
        stored = split.base if kept.all() else self.stored(split.base, kept)
        found, distances = stored.retrieve_values(split.queries, self.list_length)
        indices, weights = np.flatnonzero(kept)[found], vote_weights(self.vote, stored, distances)
        voting = weights[:, : self.k]
        answers = Answers(
            losses=self.losses(split.base, indices, distances, weights, split.truth),
            votes=split.base.targets[indices[:, : self.k]],
            shares=voting / voting.sum(axis=1, keepdims=True),
            truth=split.truth,
            similarities=1 - stored.match_losses(distances[:, 0]),
        )
        if (threshold := self.threshold) is None:
            return answers

        solutions, is_stray = split.base.solutions, threshold.are_strays(split.held_out.labels)
        predicted = solutions.combine(indices[:, : self.k], voting)
        no_answer = solutions.combine(np.full((len(found), 1), -1))
        scores = self._scores(threshold, stored, found, distances)
        stand_ins = {match: np.full(len(found), np.nan) for match in scores}
        for asked, known in _classes_in_turn(threshold, split, kept):
            rest = (
                relearned(known).subset(kept & known) if relearned else stored.subset(known[kept])
            )
            lists = rest.retrieve_values(split.queries[asked], self.list_length)
            for match, each in self._scores(threshold, rest, *lists).items():
                stand_ins[match][asked] = each
        offered = {
            match: Matches(
                scores=scores[match],
                stand_ins=stand_ins[match],
                thresholds=np.full(len(found), threshold.value),
                if_answered=np.where(is_stray, 1, answers.losses),
                if_turned_away=np.where(is_stray, 0, solutions.losses(no_answer, split.truth)),
                is_right=solutions.agree(predicted, split.truth) & ~is_stray,
                is_stray=is_stray,
            )
            for match in scores
        }
        matches = offered[threshold.match]
        return replace(answers, losses=matches.losses, matches=matches, offered=offered)

    def _scores(
        self, threshold: Threshold, stored: CaseBase, indices: Ints, distances: Floats
    ) -> dict[str, Floats]:
        """Score the matches of some lists in each way that the threshold offers."""
        weights = vote_weights(self.vote, stored, distances[:, : self.k])
        lists = indices, distances, stored.predictions(indices[:, : self.k], weights)
        ways = (threshold.match, *threshold.others)
        return {each: replace(threshold, match=each).scores(stored, *lists) for each in ways}


def _classes_in_turn(threshold: Threshold, split: Split, kept: Mask) -> Iterator[tuple[Mask, Mask]]:
    """If strays are too few: yield the queries of some classes, and the cases of all the others.

    A query that has no class among the cases joins the first turn.
    """
    base = split.base
    classes = np.flatnonzero(~threshold.are_strays(base.classes))
    if len(classes) < 2 or threshold.are_strays(split.held_out.labels).sum() >= LEAST_STRAYS:
        return
    for turn in range(min(len(classes), _TURNS_OF_CLASSES)):
        absent = classes[turn::_TURNS_OF_CLASSES]
        asked, known = np.isin(split.truth, absent), ~np.isin(base.codes, absent)
        if turn == 0:
            asked |= ~np.isin(split.truth, classes)
        if asked.any() and (kept & known).any():
            yield asked, known


def vote_weights(vote: str, stored: CaseBase, distances: Floats) -> Floats:
    """Return how much each neighbour counts. Under ``distance``, exact matches outweigh all."""
    if vote == MAJORITY:
        return np.ones(distances.shape)
    if vote == SIMILARITY:
        weights = stored.similarity(distances)
        return np.where(weights[:, :1] > 0, weights, 1.0)  # Neighbours that are all 0 count alike.
    nearest = distances[:, :1]
    with np.errstate(invalid="ignore"):
        return np.where(distances == nearest, 1.0, nearest / distances)
