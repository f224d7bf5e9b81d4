"""The kinds of reasoner, as users name them and as files store them."""

from typing import TypeAlias

from sklearn.base import BaseEstimator

from cbr.errors import unknown
from cbr.reasoners.estimators import EstimatorReasoner
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import VOTES, Reasoner
from cbr.reasoners.saved import SavedReasoner

ReasonerLike: TypeAlias = str | BaseEstimator

_NAMED: dict[str, type[Reasoner]] = {kind.key: kind for kind in (PlainReasoner, SavedReasoner)}
BY_KEY: dict[str, type[Reasoner]] = {**_NAMED, EstimatorReasoner.key: EstimatorReasoner}


def as_reasoner(given: ReasonerLike, k: int, vote: str) -> Reasoner:
    """Return the reasoner that a user named, or that stands for their estimator."""
    if vote not in VOTES:
        raise unknown("vote", vote, VOTES)
    if not isinstance(given, str):
        return EstimatorReasoner.of(given, k, vote)
    if given not in _NAMED:
        raise unknown("reasoner", given, _NAMED)
    return _NAMED[given](k=int(k), vote=vote)
