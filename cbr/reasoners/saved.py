"""Our own k-NN, which remembers how the whole case base was measured."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.reasoners.classifier import reasoner_for
from cbr.reasoners.reasoning import SIMILARITY, Reasoner


@dataclass(frozen=True, kw_only=True)
class SavedReasoner(Reasoner):
    """It has the scaling of the whole case base, and our rules for ties."""

    key: ClassVar[str] = "saved"
    description: ClassVar[str] = "the saved reasoner"
    needs_saving: ClassVar[bool] = True

    def stored(self, cases: CaseBase, kept: Mask) -> CaseBase:
        return cases.subset(kept)

    def handed_over(self, cases: CaseBase, positions: Ints) -> CaseBase:
        if not cases.measures_values:
            return cases.detached(positions)
        metric = cases.fitted_metric
        if self.vote == SIMILARITY or self.threshold is not None:
            metric = replace(metric, bound=cases.largest_distance)
        return cases.detached(positions, metric)

    def fitted(self, cases: CaseBase, positions: Ints) -> BaseEstimator:
        if cases.metric == "precomputed":  # A query's distances come in the order of the input.
            positions = np.sort(positions)
        return reasoner_for(self.handed_over(cases, positions), self.k, self.vote, self.threshold)
