"""Which policy recent cases favour."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cbr.arrays import Floats

_FADING = 0.9  # For each step.
# Serving another set changes nearly every kept case, so it takes a lead of some standard errors.
_LEAD_OVER_THE_DEFAULT, _LEAD_OVER_ANOTHER = 2.0, 1.0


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
        lead = _LEAD_OVER_ANOTHER if self.served else _LEAD_OVER_THE_DEFAULT
        needed = lead * np.sqrt(variances[self.served])
        needed[0] = 0  # Any lead brings the default back.
        leaders = np.flatnonzero(totals[self.served] - totals > needed)
        served = int(leaders[totals[leaders].argmin()]) if len(leaders) else self.served
        return type(self)(served=served, losses=totals, variances=variances)
