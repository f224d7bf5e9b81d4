"""Choosing a threshold from held-out matches, and the figures of a reasoner that has one."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.special import bdtr, expit

from cbr.arrays import Floats, Mask
from cbr.errors import InputError
from cbr.reasoners.reasoning import Answers
from cbr.reasoners.thresholds import LEAST_STRAYS, Matches, Threshold

AUTO = "auto"
NO_ANSWERS = np.inf  # The threshold, if no other can be shown to keep a promise.

_TRIED, _PLACES = 201, 4  # So many thresholds, rounded so that what is printed is what is used.
# Of the scores' standard deviation. A blurred threshold follows a few lucky queries less.
_BLUR = 0.05
# The chance of breaking a promise is to be 5%. The rest of that is spent on trying many
# thresholds and editors, and on the step from the trials' kept sets to the final one.
_RISK = 0.005


@dataclass(frozen=True, kw_only=True)
class ChosenThreshold(Threshold):
    """The threshold with the least held-out loss. Strays weigh as much as all other queries."""

    is_given: ClassVar[bool] = False
    weighs_strays: ClassVar[bool] = True

    def fitted(self, answers: Sequence[Answers], weights: Floats) -> "ChosenThreshold":
        """Choose the value, and the way to score a match. ``weights`` are those of the losses."""
        costs = {}
        for match in (self.match, *self.others):
            matches = Matches.pooled([each.offered[match] for each in answers])
            value, cost = self._best(matches, weights)
            costs[replace(self, value=value, match=match, others=())] = cost
        return min(costs, key=costs.__getitem__)

    def without_evidence(self) -> "ChosenThreshold":
        """Return the threshold for when nothing can be held out."""
        return replace(self, value=-1.0, others=())

    def _best(self, matches: Matches, weights: Floats) -> tuple[float, float]:
        """Return the best value, and what it costs."""
        values = _worth_trying(matches)
        blur = _BLUR * values.std() + 1e-9

        def answered(scores: Floats) -> Floats:
            return np.nan_to_num(expit((scores - values[:, None]) / blur))

        chances = answered(matches.scores)
        losses = chances * matches.if_answered + (1 - chances) * matches.if_turned_away
        if has_stand_ins(matches):
            losses = (losses + answered(matches.stand_ins)) / 2
        costs = losses @ weights
        return float(values[costs.argmin()]), float(costs.min())


@dataclass(frozen=True, kw_only=True)
class BoundedThreshold(ChosenThreshold):
    """The lowest threshold at which at most ``max_error`` percent of the answers are wrong.

    That must hold by an exact binomial test (Clopper & Pearson 1934) on the held-out answers.
    """

    weighs_strays: ClassVar[bool] = False

    max_error: float

    def without_evidence(self) -> "BoundedThreshold":
        return replace(self, value=NO_ANSWERS, others=())

    def answers_needed(self, wrong_share: float = 0) -> float:
        """Return how many held-out answers would show the promise, if this share were wrong."""
        counts = np.unique(np.geomspace(1, 10**7, 20_000).astype(np.int64))
        enough = counts[self._passes(np.ceil(wrong_share * counts), counts)]
        return int(enough[0]) if len(enough) else math.inf

    def _best(self, matches: Matches, weights: Floats) -> tuple[float, float]:
        values = _worth_trying(matches)
        answered = matches.scores >= values[:, None]
        counts, wrong = answered.sum(axis=1), answered[:, ~matches.is_right].sum(axis=1)
        passing = np.flatnonzero(self._passes(wrong, counts))
        if len(passing) == 0:
            return NO_ANSWERS, 0
        return float(values[passing[0]]), -float(counts[passing[0]])

    def _passes(self, wrong: np.ndarray, counts: np.ndarray) -> Mask:
        return bdtr(wrong, counts, self.max_error / 100) <= _RISK


def threshold_for(
    threshold: float | str | None, out_of_scope: Hashable, max_error: float | None
) -> Threshold | None:
    """Return the threshold that some options ask for. Either of the last two implies "auto"."""
    if not isinstance(out_of_scope, Hashable):
        raise InputError(f"out_of_scope is one label, not {out_of_scope!r}.")
    is_chosen = threshold is None or (isinstance(threshold, str) and threshold == AUTO)
    if not (is_chosen or is_similarity(threshold)):
        raise InputError(
            f"The threshold must be 'auto' or a similarity from -1 to 1, not {threshold!r}."
        )
    if max_error is not None:
        if not (isinstance(max_error, Real) and 0 < max_error < 100):
            raise InputError(f"max_error is a percentage between 0 and 100, not {max_error!r}.")
        if not is_chosen:
            raise InputError("Give either a threshold or max_error, which chooses the threshold.")
        return BoundedThreshold(out_of_scope=out_of_scope, max_error=max_error)
    if threshold is None and out_of_scope is None:
        return None
    if is_chosen:
        return ChosenThreshold(out_of_scope=out_of_scope)
    return Threshold(value=float(threshold), out_of_scope=out_of_scope)  # type: ignore[arg-type]


def is_similarity(value: object) -> bool:
    """Say whether a user's value can be a cosine, or any other similarity."""
    return isinstance(value, Real) and not isinstance(value, bool) and abs(float(value)) <= 1


def decided(answers: Sequence[Answers], thresholds: Sequence[Threshold]) -> list[Answers]:
    """Return each split's answers under its threshold.

    If strays weigh half and classes stand in for them, a query's loss is the mean of two: as it
    is, and as a stray.
    """
    parts = [
        each.offered[threshold.match].at(threshold.value)
        for each, threshold in zip(answers, thresholds, strict=True)
    ]
    asks_twice = thresholds[0].weighs_strays and has_stand_ins(Matches.pooled(parts))
    return [
        replace(
            each,
            matches=matches,
            losses=(matches.losses + matches.stand_ins_answered) / 2
            if asks_twice
            else matches.losses,
        )
        for each, matches in zip(answers, parts, strict=True)
    ]


def has_stand_ins(matches: Matches) -> bool:
    """Say whether whole classes stand in for strays, for want of enough real ones."""
    return matches.is_stray.sum() < LEAST_STRAYS and not np.isnan(matches.stand_ins).all()


def strays_answered(matches: Matches) -> tuple[Mask, Mask]:
    """Return which queries count as strays, and which queries were answered in that role."""
    if has_stand_ins(matches):
        return np.ones(len(matches.scores), dtype=bool), matches.stand_ins_answered
    return matches.is_stray, matches.answered


def shares(matches: Matches) -> dict[str, float]:
    """Return percentages: good queries ``answered``, answers ``right``, strays ``turned_away``."""
    strays, are_answered = strays_answered(matches)
    return {
        "answered": _percent(matches.answered[~matches.is_stray]),
        "right": _percent(matches.is_right[matches.answered]),
        "turned_away": _percent(~are_answered[strays]),
    }


def _percent(flags: Mask) -> float:
    return 100 * float(flags.mean()) if len(flags) else np.nan


def _worth_trying(matches: Matches) -> Floats:
    """Return ascending values that are dense where the scores are, and also span their gaps."""
    scores = np.append(matches.scores, matches.stand_ins if has_stand_ins(matches) else [])
    scores = scores[~np.isnan(scores)]
    if len(scores) == 0:
        return np.zeros(1)
    steps = np.linspace(0, 1, _TRIED)
    values = np.append(np.quantile(scores, steps), scores.min() + steps * np.ptp(scores))
    return np.unique(np.floor(values * 10**_PLACES) / 10**_PLACES)
