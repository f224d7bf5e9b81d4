"""Watching accuracy and the measures, and saying when one has shifted."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from cbr.arrays import Floats
from metacase.lifelong.coding import Coding
from metacase.lifelong.measures import MEASURED_CASES, Estimate, NewestCases, mean_of
from metacase.lifelong.memory import LEAST_STEP

ACCURACY, SQUARED_ERROR = "accuracy", "mean squared error"
_SHARE = "share of class "  # Followed by its code.
_SHIFT = 3  # Standard errors of the difference.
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


class Baseline(NamedTuple):
    """The means of a figure and of its standard error, since it last shifted."""

    value: float
    error: float
    batches: int


class Shift(NamedTuple):
    """A figure that has left its baseline."""

    name: str
    before: float
    after: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Monitor:
    """What is usual for each figure."""

    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    losses: Floats = field(
        default_factory=lambda: np.empty(0)
    )  # The last, to add to a small batch.

    def after(
        self, losses: Floats, signals: Mapping[str, Estimate], coding: Coding
    ) -> tuple[Self, list[str]]:
        """Return the monitor after a batch, and a sentence for each shift."""
        losses = np.append(self.losses, losses)[-max(len(losses), LEAST_STEP) :]
        if len(losses) >= LEAST_STEP:
            if coding.numeric:
                signals = {SQUARED_ERROR: mean_of(losses), **signals}
            else:
                signals = {ACCURACY: mean_of(100 - 100 * losses, 100), **signals}
        baselines, shifts = dict(self.baselines), []
        for name, now in signals.items():
            usual = baselines.get(name, Baseline(*now, batches=0))
            error = math.hypot(now.error, usual.error)
            error *= _NEIGHBOURS_VARY_MORE if name in _OF_NEIGHBOURS else 1
            if not math.isclose(now.value, usual.value, abs_tol=_SHIFT * error):
                shifts.append(Shift(name, usual.value, now.value))
                usual = Baseline(*now, batches=0)
            baselines[name] = Baseline(
                value=usual.value + (now.value - usual.value) / (usual.batches + 1),
                error=usual.error + (now.error - usual.error) / (usual.batches + 1),
                batches=usual.batches + 1,
            )
        monitor = replace(self, baselines=baselines, losses=losses[-LEAST_STEP:].copy())
        return monitor, _in_words(shifts, coding)

    def rescaled(self) -> Self:
        """Return the monitor without the baselines that were taken under another metric."""
        lasting = {
            name: usual for name, usual in self.baselines.items() if name not in _OF_NEIGHBOURS
        }
        return replace(self, baselines=lasting)


def readings(newest: NewestCases, coding: Coding) -> tuple[dict[str, float], dict[str, Estimate]]:
    """Return the measures as ``describe`` defines them, and the signals to watch for shifts.

    The measures depend on how many cases there are, so nothing is watched until that is settled.
    """
    targets = newest.targets()
    if len(targets) < 2:
        return {}, {}
    if coding.numeric:
        signals = {"steps": mean_of(newest.squared_steps()), "target": mean_of(targets)}
        measures = {"S3": signals["steps"].value / float(np.ptp(targets) or 1) ** 2}
    else:
        signals = newest.class_measures()
        measures = {name: each.value for name, each in signals.items()}
        shares = np.bincount(targets.astype(np.int64), minlength=len(coding.classes)) / len(targets)
        errors = np.sqrt((shares * (1 - shares) + 1 / len(targets)) / len(targets))
        for code, estimate in enumerate(zip(shares.tolist(), errors.tolist(), strict=True)):
            signals[f"{_SHARE}{code}"] = Estimate(*estimate)
        if len(present := shares[shares > 0]) > 1:
            measures["class_entropy"] = float(-present @ np.log(present) / np.log(len(present)))
    return measures, signals if len(targets) == MEASURED_CASES else {}


def _in_words(shifts: list[Shift], coding: Coding) -> list[str]:
    """Where several classes' shares have shifted, only the largest shift is told."""
    of_shares = [each for each in shifts if each.name.startswith(_SHARE)]
    sentences = []
    for name, before, after in (each for each in shifts if each not in of_shares):
        figures = (
            f"{each:.1f}%" if name == ACCURACY else f"{each:.3g}" for each in (before, after)
        )
        verb = "risen" if after > before else "fallen"
        sentences.append(f"{_IN_WORDS[name]} has {verb} from {' to '.join(figures)}.")
    if of_shares:
        name, before, after = max(of_shares, key=lambda each: abs(each.after - each.before))
        label = coding.classes[int(name.removeprefix(_SHARE))]
        sentences.append(
            f"The balance of the classes has shifted: {label!r} was {before:.0%} of the cases, "
            f"and is {after:.0%} of the newest."
        )
    return sentences
