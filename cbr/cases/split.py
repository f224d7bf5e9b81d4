"""A case base beside the cases that test it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase


@dataclass(frozen=True)
class Split:
    """A case base, and held-out cases that neither it nor its metric has seen."""

    base: CaseBase
    held_out: CaseBase
    encoded: Floats | None = None  # The held-out cases as queries, if they came from elsewhere.

    @classmethod
    def of(cls, cases: CaseBase, training: Ints, held_out: Ints) -> Self:
        """Return a case base fitted on ``training`` alone, and other cases to put to it."""
        return cls(cases.take(training), cases.take(held_out))

    @cached_property
    def queries(self) -> Floats:
        """The held-out cases, encoded for ``base`` and its parts."""
        return self.held_out.as_queries() if self.encoded is None else self.encoded

    @cached_property
    def truth(self) -> Floats:
        """The held-out solutions in the units of ``base.targets``. An unseen class is -1."""
        return self.base.solutions.encode(self.held_out.labels)
