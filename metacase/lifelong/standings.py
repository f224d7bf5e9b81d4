"""Which policy recent cases favour."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cbr.arrays import Floats

_FADING = 0.9  # For each step.
# Serving another set changes nearly every kept case, so it takes a lead of so many standard errors.
_CLEAR_LEAD = 1.25


@dataclass(frozen=True, eq=False, kw_only=True)
class Standings:
    """The policies' faded losses on cases that they had not yet seen. The first is the default."""

    served: int
    losses: Floats  # By policy.
    variances: Floats  # Of the difference between two policies' losses.

    @classmethod
    def level(cls, policies: int) -> Self:
        """Return the standings before any case has been answered."""
        return cls(served=0, losses=np.zeros(policies), variances=np.zeros((policies, policies)))

    def after(self, losses: Floats, steps: float) -> Self:
        """Return the standings once each policy, a row, has had these losses on some cases."""
        fading = _FADING**steps
        totals = fading * self.losses + losses.sum(axis=1)
        variances = fading**2 * self.variances + np.square(losses[:, None] - losses).sum(axis=2)
        needed = _CLEAR_LEAD * np.sqrt(variances[self.served])
        needed[0] = 0
        leaders = np.flatnonzero(totals[self.served] - totals > needed)
        served = int(leaders[totals[leaders].argmin()]) if len(leaders) else self.served
        return type(self)(served=served, losses=totals, variances=variances)
