"""A choice that was applied and measured."""

from dataclasses import dataclass

from metacase.candidates import Maintained
from metacase.revise.choice import Choice
from metacase.revise.evidence import Evidence


@dataclass(frozen=True, kw_only=True, eq=False)
class Attempt:
    """All in the shuffled order of the run."""

    choice: Choice
    delivered: Maintained
    evidence: Evidence
    rejected: "Attempt | None" = None  # The first choice, if its check broke the limits.
