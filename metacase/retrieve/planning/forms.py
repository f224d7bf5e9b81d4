"""Ways to score any workflow, given a value in (0, 1] for each of the known ones."""

import numpy as np

from cbr.arrays import Floats
from metacase.retrieve.planning.patterns import Patterns
from metacase.retrieve.planning.search import Workflow

NEUTRAL = 0.5
_PRIOR_WORKFLOWS = 2


class Form:
    """A score for workflows. A pattern's ``support`` sums the values of those that match it."""

    def __init__(self, patterns: Patterns, values: Floats) -> None:
        self.patterns, self.values = patterns, values
        self.support = values @ patterns.table
        counts = patterns.table.sum(axis=0)
        # The mean value, drawn towards neutral where few workflows vouch for it.
        self.merits = (self.support + _PRIOR_WORKFLOWS * NEUTRAL) / (counts + _PRIOR_WORKFLOWS)

    def __call__(self, steps: Workflow, finished: bool = True) -> float:
        raise NotImplementedError


class MeanForm(Form):
    """The mean merit of the patterns that a workflow matches."""

    def __call__(self, steps: Workflow, finished: bool = True) -> float:
        matched = self.patterns.matches(steps, finished)
        return float(self.merits[matched].mean()) if len(matched) else NEUTRAL


class BlendedForm(MeanForm):
    """The mean form, but halfway to its own value for a workflow that has been run."""

    def __init__(self, patterns: Patterns, values: Floats) -> None:
        super().__init__(patterns, values)
        self._own = dict(zip(patterns.workflows, values, strict=True))

    def __call__(self, steps: Workflow, finished: bool = True) -> float:
        inferred = super().__call__(steps, finished)
        return float(inferred + self._own.get(steps, inferred)) / 2 if finished else inferred


class RatioForm(Form):
    """The paper's equations 1 and 2: the product of the qualities of a workflow's steps.

    A step's quality is the mean of support(pattern) / support(prefix) over the patterns that it
    completes, or 0 if it completes none. Stopping is a step, or short plans would always win.
    """

    def __init__(self, patterns: Patterns, values: Floats) -> None:
        super().__init__(patterns, values)
        self._ratios = self.support / np.append(self.support, values.sum())[patterns.prefixes]

    def __call__(self, steps: Workflow, finished: bool = True) -> float:
        if not steps:
            return 1.0
        before = steps if finished else steps[:-1]
        matches = self.patterns.matches
        completed = np.setdiff1d(matches(steps, finished), matches(before, False), True)
        return (
            float(self._ratios[completed].mean()) * self(before, False) if len(completed) else 0.0
        )


FORMS: dict[str, type[Form]] = {"ratio": RatioForm, "mean": MeanForm, "blended": BlendedForm}
