"""Which cases train and which test, both to make a choice and to measure it."""

from abc import ABC, abstractmethod

import numpy as np

from cbr.arrays import mask_of
from cbr.casebase import CaseBase, Split
from cbr.ordering import stratified_folds, stratified_sample


class Splitter(ABC):
    """Splits one shuffled case base at two levels. ``method`` says how, in words."""

    method: str

    @abstractmethod
    def for_choice(self) -> CaseBase:
        """Return the cases on which the delivered choice may be made."""

    @abstractmethod
    def for_evidence(self) -> list[Split]:
        """Return the splits that measure the choice, which is made afresh on each one's base."""

    @abstractmethod
    def for_trials(self, training: CaseBase) -> list[Split]:
        """Return splits of a base of ``for_evidence``, or of ``for_choice``, to choose by."""


class CrossValidation(Splitter):
    """Nested folds, the same at both levels.

    The cases outside folds f and g help to choose without f, and to choose without g. So five
    nested folds have only 15 different bases, not 30.
    """

    def __init__(self, cases: CaseBase, count: int) -> None:
        count = min(count, len(cases))
        self.method = f"{count}-fold cross-validation"
        self._cases = cases
        self._fold_of_row = np.full(cases.rows.max() + 1, -1)
        self._fold_of_row[cases.rows] = stratified_folds(cases, count)

    def for_choice(self) -> CaseBase:
        return self._cases

    def for_evidence(self) -> list[Split]:
        return self.for_trials(self._cases)

    def for_trials(self, training: CaseBase) -> list[Split]:
        folds = self._fold_of_row[training.rows]
        if np.ptp(folds) == 0:
            return []
        return [
            training.split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
            for fold in np.unique(folds)
        ]


class HoldOut(Splitter):
    """Holds some cases back for the evidence, and cross-validates on a sample of the others."""

    method = "held back from the choice and the editor"

    def __init__(self, cases: CaseBase, held_back: int, sample: int, folds: int) -> None:
        held = mask_of(stratified_sample(cases, held_back), len(cases))
        self._split = cases.split(np.flatnonzero(~held), np.flatnonzero(held))
        self._sample, self._folds = sample, folds

    def for_choice(self) -> CaseBase:
        return self._split.base

    def for_evidence(self) -> list[Split]:
        return [self._split]

    def for_trials(self, training: CaseBase) -> list[Split]:
        if self._sample == 0:
            return []
        sample = training.take(stratified_sample(training, self._sample))
        return CrossValidation(sample, self._folds).for_evidence()
