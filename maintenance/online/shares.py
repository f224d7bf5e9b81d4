"""How often each class should be the answer, so that a kept set lets none go."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase

_FADING = 0.95  # For each step.


@dataclass(frozen=True)
class Tally:
    """By label: how many recent cases had it, and how many all the other cases took for it."""

    counts: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def after(self, cases: CaseBase, asked: Ints, answers: Floats, steps: float) -> Self:
        """Return the tally once the whole memory has given these answers to some of its cases."""
        codes = cases.codes[asked], answers[answers >= 0].astype(np.int64)
        new = np.column_stack([np.bincount(each, minlength=len(cases.classes)) for each in codes])
        counts = _FADING**steps * self._of(cases) + new
        return type(self)(dict(zip(map(str, cases.classes), counts.tolist(), strict=True)))

    def answers_per_case(self, cases: CaseBase) -> Floats:
        """Return, by class, how many answers it should get for each of its cases.

        That is halfway from what the whole memory gives it to one, and never more than one.
        """
        true, answered = self._of(cases).T + 1
        return (1 + np.minimum(answered / true, 1)) / 2

    def _of(self, cases: CaseBase) -> Floats:
        return np.array([self.counts.get(str(label), (0.0, 0.0)) for label in cases.classes])
