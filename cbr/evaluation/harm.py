"""What an edit makes worse: the accuracy, the recall of a class, or the order of the scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask
from cbr.evaluation.held_out import HeldOut
from cbr.evaluation.routing import strays_answered
from cbr.reasoners.reasoning import Answers
from cbr.reasoners.thresholds import Matches
from cbr.solutions import Solutions

# The limits, for each point of accuracy that may be lost.
_BALANCED_POINTS, _AUC_POINTS, _STRAY_POINTS = 2.0, 2.5, 2.0
# A class may lose this share of its right answers, so much more for each point, or these few.
_CLASS_SHARE, _CLASS_SHARE_PER_POINT, _FEW_ANSWERS = 0.2, 0.05, 3
# Strays to come are less like the few that are known than those are like each other. This was set
# on the three router sets.
_FOR_STRAYS = 1.5
_FULL_CLASS = (
    10  # So many held-out cases show a class's recall well enough for it to count in full.
)

_SHUFFLES, _MOST_SHUFFLED = 100, 5000
# Two cases often vote on each other, so chance strays further than the shuffles do.
_DEVIATIONS = 3.5


class Figure(NamedTuple):
    """One held-out figure, in percent, and how far it may fall."""

    name: str
    before: float
    after: float
    loss: float  # No floor hides it, as one may R squared's.
    error: float  # The loss's standard error.
    per_point: float = 1.0  # The limit is ``allowed + per_point * max_loss``.
    allowed: float = 0.0


@dataclass(frozen=True, eq=False)
class Harm:
    """The ``means`` over all the held-out cases, accuracy first, and each class's recall."""

    means: list[Figure]
    recalls: list[Figure]  # Only those that fell by more than a few answers.

    @classmethod
    def of(cls, held_out: HeldOut, before: Sequence[Answers], after: Sequence[Answers]) -> "Harm":
        """Compare the answers on each split."""
        losses = [np.concatenate([each.losses for each in side]) for side in (before, after)]
        means = [_figure(held_out.measure, held_out, *losses)]
        if held_out.costs.weighs_strays:
            means[0] = means[0]._replace(error=_FOR_STRAYS * means[0].error)
        means += _at_the_threshold(held_out, before, after)
        if not held_out.solutions.has_classes:
            return cls(means, [])
        losses = [np.concatenate([each.misses for each in side]) for side in (before, after)]
        if held_out.costs.are_equal:  # Or else the user has said what each class is worth.
            balanced = _mean_of_classes("balanced accuracy", held_out, *losses)
            means.append(balanced._replace(per_point=_BALANCED_POINTS))
        misranked = [np.concatenate([each.misranked for each in side]) for side in (before, after)]
        auc, classes = _mean_of_classes("AUC", held_out, *misranked), held_out.codes.max() + 1
        # A pair in the wrong order counts against one of its cases, though both are to blame.
        error = auc.error * classes / max(classes - 1, 1)
        means.append(auc._replace(error=error, per_point=_AUC_POINTS))
        return cls(means, _fallen_recalls(held_out, *losses))

    def loss_of(self, name: str) -> float:
        """Return the loss in one of the ``means``, or NaN if these solutions have no such one."""
        return next((each.loss for each in self.means if each.name == name), np.nan)

    def beyond(self, max_loss: float, errors: float = 0) -> list[Figure]:
        """Return the figures that are past their limits, by more than so many standard errors."""
        return [
            each
            for each in (*self.recalls, *self.means)
            if each.loss - errors * each.error > each.allowed + each.per_point * max_loss + 1e-9
        ]


def evenly_by_class(held_out: HeldOut, full: int = 1) -> HeldOut:
    """Return the cases with the same weight for each class that has at least ``full`` of them."""
    importance = 1 / np.maximum(np.bincount(held_out.codes), full)[held_out.codes]
    return replace(held_out, weights=100 * importance / importance.sum())


def beats_chance(solutions: Solutions, answers: Sequence[Answers]) -> bool:
    """Say whether the votes suit the truth clearly better than they suit it shuffled.

    Unlike accuracy, this sees that a rare class is found, even if it is seldom the answer.
    """
    if not solutions.are_present:  # The nearest case is always nearer than one drawn at random.
        return True
    random, totals = np.random.default_rng(0), np.zeros(1 + _SHUFFLES)
    for each in answers:
        truth, votes, shares = (a[:_MOST_SHUFFLED] for a in (each.truth, each.votes, each.shares))
        truths = np.vstack([truth, random.permuted(np.tile(truth, (_SHUFFLES, 1)), axis=1)])
        for vote, share in zip(votes.T, shares.T, strict=True):
            totals += solutions.similarity(vote[None, :], truths) @ share
    return bool(totals[0] - totals[1:].mean() > _DEVIATIONS * totals[1:].std() + 1e-9)


def _figure(name: str, held_out: HeldOut, before: Floats, after: Floats) -> Figure:
    return Figure(
        name=name,
        before=held_out.accuracy(before),
        after=held_out.accuracy(after),
        loss=held_out.loss(before, after),
        error=float(np.sqrt(held_out.covariance((after - before)[None])[0, 0])),
    )


def _at_the_threshold(held_out: HeldOut, *sides: Sequence[Answers]) -> list[Figure]:
    """Return the shares that accuracy could hide, unless the threshold trades them off freely."""
    threshold = held_out.costs.threshold
    if threshold is None or (threshold.weighs_strays and held_out.solutions.has_classes):
        return []
    both = [Matches.pooled([each.matches for each in side if each.matches]) for side in sides]

    def share(name: str, among: Mask, losses: Sequence[np.ndarray]) -> list[Figure]:
        if not among.any():
            return []
        evenly = replace(held_out, weights=100 * among / among.sum())
        return [_figure(f"the share of {name}", evenly, *(1.0 * each for each in losses))]

    good = ~both[0].is_stray
    figures = share("good queries answered", good, [~each.answered for each in both])
    if not good.all():
        figures += share("good queries answered rightly", good, [each.losses for each in both])
    if threshold.is_given:
        strays, answered = zip(*map(strays_answered, both), strict=True)
        turned_away = share("strays turned away", strays[0], answered)
        figures += [each._replace(per_point=_STRAY_POINTS) for each in turned_away]
    return figures


def _mean_of_classes(name: str, held_out: HeldOut, before: Floats, after: Floats) -> Figure:
    """The figures are plain means. In the loss, a class of a few cases counts for less."""
    evenly = evenly_by_class(held_out)
    figure = _figure(name, evenly_by_class(held_out, _FULL_CLASS), before, after)
    return figure._replace(before=evenly.accuracy(before), after=evenly.accuracy(after))


def _fallen_recalls(held_out: HeldOut, before: Floats, after: Floats) -> list[Figure]:
    codes, labels = held_out.codes, pd.unique(held_out.labels)
    sizes, lost = np.bincount(codes), np.bincount(codes, after - before)
    right, changed = sizes - np.bincount(codes, before), np.bincount(codes, (after - before) ** 2)
    # A class that the user weighs less than the others may fall further.
    leeway = np.maximum(held_out.weights.mean() * sizes / np.bincount(codes, held_out.weights), 1)
    recalls = []
    for code in np.flatnonzero(lost > _FEW_ANSWERS):
        point = 100 / sizes[code]  # Of recall, for each answer.
        recall = point * right[code]
        figure = Figure(
            name=f"the recall of '{labels[code]}'",
            before=recall,
            after=recall - point * lost[code],
            loss=point * lost[code],
            error=point * np.sqrt(max(changed[code] - lost[code] ** 2 / sizes[code], 0)),
            per_point=_CLASS_SHARE_PER_POINT * recall,
            allowed=_CLASS_SHARE * recall * leeway[code],
        )
        recalls.append(figure)
    return sorted(recalls, key=lambda each: each.after / each.before)
