"""Watching the scores and the measures, and saying when one has moved."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from cbr.arrays import Array, Floats
from cbr.cases.casebase import CaseBase
from cbr.errors import listed
from maintenance.online.memory import STEP

MEASURED_CASES = 500
# The names of figures are keys of stored files. Those of a class end in its label.
ACCURACY, SQUARED_ERROR, RECALL, SHARE = "accuracy", "mean squared error", "recall of ", "share of "

_PROFILE_DEPTH = 3  # As for C1.
_MOST_NAMED = 5
_SHIFT, _RECOVERY = 3, 1  # Standard errors of the difference.
_LEAST_FOR_A_RECALL, _POOLED_FOR_A_RECALL = 10, 30
_MOST_BATCHES_TO_POOL = 4  # Batches differ by more than chance, so a usual score stays in doubt.
# Two neighbours often count each other, so these vary more than means of independent terms.
_OF_NEIGHBOURS, _NEIGHBOURS_VARY_MORE = ("N3", "C1", "N2", "steps"), 1.5
_IN_WORDS = {
    ACCURACY: "Accuracy on new cases",
    SQUARED_ERROR: "The mean squared error on new cases",
    "N3": "N3, the error of 1-NN among the newest cases,",
    "C1": "C1, the share of enemies among the newest cases' neighbours,",
    "N2": "N2, the distance to a friend over that to an enemy,",
    "steps": "The mean squared error of 1-NN among the newest cases",
    "target": "The mean target",
}


class Estimate(NamedTuple):
    """A value and its standard error, or their means over some batches."""

    value: float
    error: float
    batches: int = 1

    def followed_by(self, now: "Estimate") -> "Estimate":
        """Return the means with one more batch."""
        value, error, batches = self
        count = batches + 1
        return Estimate(
            value + (now.value - value) / count, error + (now.error - error) / count, count
        )


def mean_of(terms: Floats, unit: float = 0) -> Estimate:
    """Return a mean. A ``unit`` adds the doubt of one more term that far from the others."""
    root = len(terms) ** 0.5
    return Estimate(float(terms.mean()), math.hypot(terms.std(), unit / root) / root)


def share_of(share: float, count: int, unit: float = 1) -> Estimate:
    """As ``mean_of``, for terms that are 0 or ``unit``."""
    return Estimate(unit * share, unit * math.sqrt((share * (1 - share) + 1 / count) / count))


@dataclass(frozen=True, eq=False, kw_only=True)
class Monitor:
    """What is usual for each figure.

    A figure that shifts becomes the usual one, unless it is a score that has got worse. That stays
    among the ``falls`` until it is back.
    """

    usual: Mapping[str, Estimate] = field(default_factory=dict)
    falls: Mapping[str, float] = field(default_factory=dict)  # The latest value of each.
    is_comparing: bool = False  # Whether a score has yet had a usual one to be compared with.
    # Of the last cases that were answered, to add to a small batch or a small class.
    losses: Floats = field(default_factory=lambda: np.empty(0))
    labels: Array = field(default_factory=lambda: np.empty(0, str))

    def scored(self, new: CaseBase, losses: Floats) -> tuple[Self, list[str]]:
        """Return the monitor after the served cases' losses on a batch, and any shift in words."""
        names = np.array(list(map(str, new.classes)))
        labels, losses = np.append(self.labels, names[new.codes]), np.append(self.losses, losses)
        scores, last = {}, losses[-max(len(new), STEP) :]
        if not new.solutions.has_classes:
            scores = {SQUARED_ERROR: mean_of(last)} if len(last) >= STEP else {}
        else:
            scores = (
                {ACCURACY: share_of(1 - last.mean(), len(last), 100)} if len(last) >= STEP else {}
            )
            for name, size in zip(names.tolist(), new.class_sizes, strict=True):
                own = losses[labels == name][-max(size, _POOLED_FOR_A_RECALL) :]
                if len(own) >= _LEAST_FOR_A_RECALL:
                    scores[RECALL + name] = share_of(1 - own.mean(), len(own), 100)
        usual, falls, shifts = dict(self.usual), dict(self.falls), []
        for name, now in scores.items():
            known = usual.get(name, now._replace(batches=0))
            pooled = min(max(known.batches, 1), _MOST_BATCHES_TO_POOL)
            error = math.hypot(now.error, known.error / pooled**0.5)
            gain = (now.value - known.value) * (-1 if name == SQUARED_ERROR else 1)
            if abs(gain) > _SHIFT * error and name not in falls and name in _IN_WORDS:
                shifts.append(_in_words(name, known.value, now.value))
            if -gain > (_RECOVERY if name in falls else _SHIFT) * error:
                falls[name] = now.value
            else:
                falls.pop(name, None)
                if gain > _SHIFT * error:  # It may be partly luck, so the past keeps half a say.
                    known = known._replace(batches=1)
                usual[name] = known.followed_by(now)
        is_comparing = self.is_comparing or any(name in self.usual for name in scores)
        last_few = {
            "losses": losses[-MEASURED_CASES:].copy(),
            "labels": labels[-MEASURED_CASES:].copy(),
        }
        return replace(
            self, usual=usual, falls=falls, is_comparing=is_comparing, **last_few
        ), shifts

    def measured(self, signals: Mapping[str, Estimate]) -> tuple[Self, list[str]]:
        """Return the monitor after these measures of the newest cases, and the shifts in words."""
        usual, moves = dict(self.usual), {}
        for name, now in signals.items():
            known = usual.get(name, now._replace(batches=0))
            error = math.hypot(now.error, known.error)
            error *= _NEIGHBOURS_VARY_MORE if name in _OF_NEIGHBOURS else 1
            if math.isclose(now.value, known.value, abs_tol=_SHIFT * error):
                usual[name] = known.followed_by(now)
            else:
                usual[name], moves[name] = now, (known.value, now.value)
        return replace(self, usual=usual), list(_moves_in_words(moves))

    def fallen_classes(self) -> list[str]:
        """Return the classes whose recall is below its usual, the largest fall first."""
        names = sorted(self.falls, key=lambda name: self.falls[name] - self.usual[name].value)
        return [name.removeprefix(RECALL) for name in names if name.startswith(RECALL)]

    def falls_in_words(self) -> list[str]:
        """Return a sentence if the overall score is down, and one for the classes that are."""
        sentences = [
            _in_words(name, self.usual[name].value, now)
            for name, now in self.falls.items()
            if name in _IN_WORDS
        ]
        recalls = [
            f"{label!r} from {self.usual[RECALL + label].value:.0f}% to "
            f"{self.falls[RECALL + label]:.0f}%"
            for label in self.fallen_classes()
        ]
        if recalls:
            sentences.append(f"Recall has fallen for {listed(recalls, _MOST_NAMED)}.")
        return sentences

    def rescaled(self) -> Self:
        """Return the monitor without the figures that were taken under another metric."""
        lasting = {name: each for name, each in self.usual.items() if name not in _OF_NEIGHBOURS}
        return replace(self, usual=lasting)

    def without(self, labels: set[str]) -> Self:
        """Return the monitor with no trace of some classes."""
        names = {prefix + label for label in labels for prefix in (RECALL, SHARE)}
        return replace(
            self,
            usual={name: each for name, each in self.usual.items() if name not in names},
            falls={name: each for name, each in self.falls.items() if name not in names},
            labels=np.where(np.isin(self.labels, list(labels)), "", self.labels),
        )


def readings(newest: CaseBase, classes: Array) -> tuple[dict[str, float], dict[str, Estimate]]:
    """Return the measures as ``describe`` defines them, and the signals to watch for shifts.

    The measures depend on how many cases there are, so nothing is watched until that is settled.
    """
    if len(newest) < 2:
        return {}, {}
    targets, indices = newest.targets, newest.neighbours(_PROFILE_DEPTH)
    if newest.solutions.has_classes:
        enemies = (targets[indices] != targets[:, None]).cumsum(axis=1)
        profile = enemies / np.arange(1, indices.shape[1] + 1)
        signals = {"N3": mean_of(profile[:, 0], 1), "C1": mean_of(profile.mean(axis=1), 1)}
        within, between = newest.neighbourhood.friend_distances(), newest.nearest_enemies()[1]
        within, between = within[np.isfinite(within)], between[np.isfinite(within)]
        if 0 < between.sum() < np.inf:
            ratio = float(within.sum() / between.sum())
            error = mean_of(within - ratio * between).error / between.mean()  # The delta method.
            signals["N2"] = Estimate(ratio, float(error))
        measures = {name: each.value for name, each in signals.items()}
        shares = newest.class_sizes / len(newest)
        if len(shares) > 1:
            measures["class_entropy"] = float(-shares @ np.log(shares) / np.log(len(shares)))
        by_label = dict(zip(newest.classes, shares.tolist(), strict=True))
        signals |= {
            SHARE + str(each): share_of(by_label.get(each, 0), len(newest)) for each in classes
        }
    else:
        signals = {
            "steps": mean_of((targets - targets[indices[:, 0]]) ** 2),
            "target": mean_of(targets),
        }
        measures = {"S3": signals["steps"].value / float(np.ptp(targets) or 1) ** 2}
    return measures, signals if len(newest) == MEASURED_CASES else {}


def _in_words(name: str, before: float, after: float) -> str:
    old, new = (f"{each:.1f}%" if name == ACCURACY else f"{each:.3g}" for each in (before, after))
    return f"{_IN_WORDS[name]} has {'risen' if after > before else 'fallen'} from {old} to {new}."


def _moves_in_words(moves: Mapping[str, tuple[float, float]]) -> Iterator[str]:
    """Where several classes' shares have shifted, only the largest shift is told."""
    yield from (_in_words(name, *move) for name, move in moves.items() if name in _IN_WORDS)
    if of_shares := [name for name in moves if name.startswith(SHARE)]:
        name = max(of_shares, key=lambda each: abs(moves[each][1] - moves[each][0]))
        yield (
            f"The balance of the classes has shifted: {name.removeprefix(SHARE)!r} was "
            f"{moves[name][0]:.0%} of the cases, and is {moves[name][1]:.0%} of the newest."
        )
