"""When a reasoner gives no answer: how a match is scored, and the least score that will do."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.targets import names_label
from cbr.errors import InputError


class MatchScore(NamedTuple):
    """The mean similarity of the answer's three best cases, less shares of two rivals' best."""

    runner_up: float
    stray: float


# The shares were set on the three router sets.
NEAREST = "nearest"
_BY_CLASS = {"best three": MatchScore(0, 0.5), "lead": MatchScore(0.3, 0.4)}
MATCHES = (NEAREST, *_BY_CLASS)
LEAST_STRAYS = 10  # With fewer held-out strays, whole classes stand in for them.
_BEST, _LISTED = 3, 64  # A case that is not among so many neighbours counts as the last of them.


@dataclass(frozen=True, kw_only=True, eq=False)
class Matches:
    """How well some held-out queries were matched. Each array has an entry for each query.

    A *stray* should get no answer. A score is NaN where the kept strays won the vote.
    """

    scores: Floats
    stand_ins: Floats  # The score with the query's whole class held out, so that it is a stray.
    thresholds: Floats  # The one that was in force.
    if_answered: Floats  # The loss.
    if_turned_away: Floats
    is_right: Mask  # If it is answered.
    is_stray: Mask

    @classmethod
    def pooled(cls, parts: Sequence["Matches"]) -> "Matches":
        """Put the matches of several splits end to end."""
        names = [each.name for each in fields(cls)]
        return cls(**{name: np.hstack([vars(each)[name] for each in parts]) for name in names})

    def at(self, threshold: float) -> "Matches":
        """Return the same matches under another threshold."""
        return replace(self, thresholds=np.full(len(self.scores), threshold))

    @property
    def answered(self) -> Mask:
        """Which queries got an answer."""
        return self.scores >= self.thresholds

    @property
    def stand_ins_answered(self) -> Mask:
        """Which would have got one with their class held out."""
        return self.stand_ins >= self.thresholds

    @property
    def losses(self) -> Floats:
        """What each query cost. A good one that is turned away is a loss."""
        return np.where(self.answered, self.if_answered, self.if_turned_away)


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """A query is answered if its match scores at least ``value``, unless the strays win its vote.

    Attributes
    ----------
    match
        One of ``MATCHES``. ``"nearest"`` is the similarity of the nearest case.
    out_of_scope
        The label of the strays, or None.
    others
        More of ``MATCHES``, to be measured so that one can be chosen.
    is_given
        Whether ``value`` is the user's, and not to be chosen.
    weighs_strays
        Whether turning strays away counts for as much as answering good queries rightly.
    """

    is_given: ClassVar[bool] = True
    weighs_strays: ClassVar[bool] = False

    value: float = -np.inf
    match: str = NEAREST
    out_of_scope: Hashable = None
    others: tuple[str, ...] = ()

    @property
    def list_length(self) -> int:
        """How many neighbours ``scores`` needs."""
        return 1 if (self.match, *self.others) == (NEAREST,) else _LISTED

    def check(self, cases: CaseBase) -> None:
        """Refuse cases to which it cannot be applied."""
        if not cases.solutions.are_present:
            raise InputError("With no solutions, say how near a match must be with within.")
        if cases.user_metric is not None and not cases.user_metric.is_similarity:
            raise InputError("A threshold is a similarity. Give similarity= in place of distances.")
        needs_classes = self.out_of_scope is not None or self.match != NEAREST
        if needs_classes and not cases.solutions.has_classes:
            what = f"match={self.match!r}" if self.out_of_scope is None else "An out-of-scope label"
            raise InputError(f"{what} is for classes, and {cases.solutions.limitation}.")

    def are_strays(self, labels: Array) -> Mask:
        """Say which labels are the out-of-scope one. It may be given as its text."""
        if self.out_of_scope is None:
            return np.zeros(len(labels), dtype=bool)
        codes, classes = pd.factorize(labels)
        return np.array([names_label(self.out_of_scope, each) for each in classes], bool)[codes]

    def scores(
        self, stored: CaseBase, indices: Ints, distances: Floats, predicted: Floats
    ) -> Floats:
        """Score the matches of some lists of neighbours, whose votes went to ``predicted``."""
        similarities = 1 - stored.match_losses(distances)
        if not stored.solutions.has_classes:
            return similarities[:, 0]
        are_strays, answers = self.are_strays(stored.classes), predicted.astype(np.int64)
        scores = similarities[:, 0]
        if self.match != NEAREST:
            scores = _by_class(
                stored, similarities, stored.codes[indices], answers, are_strays, self.match
            )
        return np.where(are_strays[answers], np.nan, scores)


def _by_class(
    stored: CaseBase, similarities: Floats, codes: Ints, answers: Ints, are_strays: Mask, match: str
) -> Floats:
    is_own, is_stray, last = codes == answers[:, None], are_strays[codes], similarities[:, -1:]
    own = np.sort(np.where(is_own, similarities, last), axis=1)[:, ::-1][:, :_BEST]
    best = own.mean(axis=1, where=np.arange(own.shape[1]) < stored.class_sizes[answers, None])
    runner_up = np.where(is_own | is_stray, last, similarities).max(axis=1)
    stray = np.where(is_stray, similarities, last).max(axis=1)
    shares = _BY_CLASS[match]
    has_strays = stored.class_sizes[are_strays].any()
    return best - shares.runner_up * runner_up - (shares.stray * stray if has_strays else 0)
