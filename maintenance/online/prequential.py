"""Which policy recent cases favour."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cbr.arrays import Floats
from maintenance.online.policies import POLICIES, STEADY

_FADING = 0.9  # For each step.
# Serving another set changes nearly every kept case, so it takes a lead of some standard errors.
_LEAD_OVER_THE_DEFAULT, _LEAD_OVER_ANOTHER = 2.0, 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class PrequentialScores:
    """The policies' prequential losses: faded sums, on cases that they had not yet seen."""

    served: str = STEADY
    losses: Floats = field(default_factory=lambda: np.zeros(len(POLICIES)))
    # Of the difference between two policies' losses.
    variances: Floats = field(default_factory=lambda: np.zeros((len(POLICIES), len(POLICIES))))

    @property
    def favour_the_default(self) -> bool:
        """Whether it is served, and no other policy is even a standard error ahead of it."""
        at = list(POLICIES).index(STEADY)
        leads = self.losses[at] - self.losses
        return self.served == STEADY and bool(np.all(leads <= np.sqrt(self.variances[at])))

    def after(self, losses: Floats, steps: float) -> Self:
        """Return the scores once each policy, a row, has had these losses on some cases."""
        names, fading = list(POLICIES), _FADING**steps
        totals = fading * self.losses + losses.sum(axis=1)
        variances = fading**2 * self.variances + np.square(losses[:, None] - losses).sum(axis=2)
        lead = _LEAD_OVER_THE_DEFAULT if self.served == STEADY else _LEAD_OVER_ANOTHER
        needed = lead * np.sqrt(variances[names.index(self.served)])
        needed[names.index(STEADY)] = 0  # Any lead brings the default back.
        leaders = np.flatnonzero(totals[names.index(self.served)] - totals > needed)
        served = names[leaders[totals[leaders].argmin()]] if len(leaders) else self.served
        return type(self)(served=served, losses=totals, variances=variances)
