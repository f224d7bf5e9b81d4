"""How much a run tries, and how it gets its evidence: by the size of the case base and the time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from cbr.casebase import CaseBase
from cbr.errors import InputError
from maintenance.editor import Editor
from metacase.costs import expected_seconds

MOST_TO_CROSS_VALIDATE = 3000
_SAMPLE, _LEAST_SAMPLE = 3000, 150
_MOST_HELD_BACK = 10_000
_FOLDS, _FOLDS_WITHOUT_A_CHOICE = 5, 10
_TYPICAL_SHORTLIST = 3


@dataclass(frozen=True)
class Scheme:
    """The plan of a run on ``cases``."""

    cases: CaseBase
    folds: int
    sample: int  # How many cases the trials use; 0 for no trials.
    held_back: int = 0  # 0 if the evidence comes from cross-validation.
    most_seconds: float = np.inf  # What the chosen editor may take on all the cases.
    note: str = ""

    def affords(self, editor: Editor) -> bool:
        """Say whether there is time to apply this editor."""
        return np.isinf(self.most_seconds) or not self._seconds(editor) > self.most_seconds

    def fastest(self, editors: Mapping[str, Editor]) -> str:
        """Return the name of the editor that should take least time."""
        return min(
            editors, key=lambda name: np.nan_to_num(self._seconds(editors[name]), nan=np.inf)
        )

    def _seconds(self, editor: Editor) -> float:
        return expected_seconds(editor, self.cases)


def scheme_for(
    cases: CaseBase, editors: Mapping[str, Editor], choosing: bool, time_limit: float | None
) -> Scheme:
    """Return the fullest scheme that should fit in the time."""
    size = len(cases)
    held_back = min(max(size // 5, 1), _MOST_HELD_BACK)
    usual = Scheme(cases, _FOLDS if choosing else _FOLDS_WITHOUT_A_CHOICE, size)
    if size > MOST_TO_CROSS_VALIDATE:
        usual = Scheme(cases, _FOLDS, min(_SAMPLE, size - held_back), held_back)
    if time_limit is None:
        return usual
    if not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(
            f"The time limit must be a positive number of seconds, not {time_limit!r}."
        )
    # The chosen editor runs twice, once for the evidence; the trials get what is left.
    usual = replace(usual, most_seconds=time_limit / 3)
    affordable = [each for each in editors.values() if usual.affords(each)]
    affordable = affordable or [editors[usual.fastest(editors)]]

    def seconds(rows: int, count: int) -> float:
        times = np.nan_to_num([expected_seconds(each, cases, rows) for each in affordable])
        return float(np.sort(times)[-count:].sum())

    spare, count = time_limit - 2 * seconds(size, 1), _TYPICAL_SHORTLIST if choosing else 1
    if not usual.held_back and 15 * seconds(size, count) <= spare:
        return usual
    sample = min(_SAMPLE, size - held_back)
    while choosing and sample >= _LEAST_SAMPLE and _FOLDS * seconds(sample, count) > spare:
        sample = int(sample / 1.5)
    note = f"To fit the time limit, the editors were tried on {sample:,} cases."
    if sample < min(_LEAST_SAMPLE, size - held_back) or spare <= 0:
        sample, note = 0, "The time limit left no room for trials, so retrieval alone chose."
    note = note if choosing and sample < usual.sample else ""
    if len(affordable) < len(editors):
        note += f" {len(editors) - len(affordable)} editors were too slow for the time limit."
    if spare <= 0:
        note += f" Even the quickest run was expected to take {2 * seconds(size, 1):.2g} s."
    return replace(usual, folds=_FOLDS, sample=sample, held_back=held_back, note=note.strip())
