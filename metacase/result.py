"""What ``maintain`` returns. The terminal, the JSON and the report all show this one object."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cbr.arrays import Array, Ints, Mask
from cbr.casebase import CaseBase

if TYPE_CHECKING:
    from metacase.evidence import Evidence
    from metacase.recommendation import Recommendation
    from metacase.store import MetaCaseBase


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A maintained case base, with the evidence for it.

    Attributes
    ----------
    cases
        The case base that was given.
    editor
        The name of the editor that was applied.
    evidence
        Accuracy before and after, on cases that neither the editor nor its choice saw.
    trials
        By editor tried: ``deleted``, ``accuracy``, ``loss`` (in points), ``score`` and ``chosen``.
        These figures made the choice, so they flatter it. Empty if nothing was tried.
    recommendation
        What the meta-case base advised, or None if one editor was named.
    guarded
        The ``row``, ``id``, ``label`` and ``guard`` of each case that only a guard kept.
    warnings
        What the owner should know, in sentences.
    options
        The arguments of the run, enough to repeat it.
    """

    cases: CaseBase
    editor: str
    evidence: "Evidence"
    trials: pd.DataFrame
    recommendation: "Recommendation | None"
    guarded: pd.DataFrame
    warnings: tuple[str, ...]
    options: dict[str, Any]
    _mask: Mask = field(repr=False)  # Which of ``cases`` stay.
    _steps: Array = field(repr=False)  # The step that deleted each of ``cases``, or "".
    _meta: "MetaCaseBase" = field(repr=False)

    @property
    def kept(self) -> Ints:
        """The ascending positions in the input of the cases that stay, unlabelled ones included."""
        return np.union1d(self.cases.rows[self._mask], self.cases.unlabelled)

    @property
    def deleted(self) -> Ints:
        """The ascending positions in the input of the cases that go."""
        return np.sort(self.cases.rows[~self._mask])

    @property
    def accuracy_before(self) -> float:
        """The held-out accuracy of the whole case base, in percent; R squared for regression."""
        return self.evidence.before

    @property
    def accuracy_after(self) -> float:
        """The held-out accuracy of the maintained case base."""
        return self.evidence.after

    def reasons(self) -> pd.DataFrame:
        """Return why each deleted case went."""
        from maintenance.reasons import explain

        return explain(self.cases, self._mask, self.options["k"], self._steps)

    def __repr__(self) -> str:
        total = len(self.cases) + len(self.cases.unlabelled)
        return (
            f"<Result: {self.editor} kept {len(self.kept):,} of {total:,} cases; held-out "
            f"accuracy {self.accuracy_before:.1f} -> {self.accuracy_after:.1f}>"
        )
