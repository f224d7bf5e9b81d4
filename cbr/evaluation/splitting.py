"""Which cases train and which test, both to make a choice and to measure it.

Every splitter keeps a group on one side. Where there are times, it tests the past on the future.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from cbr.arrays import Floats, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.evaluation.ordering import stratified_folds, stratified_sample

FOLDS = 5
MOST_TO_CROSS_VALIDATE = 3000  # Cases.
_MOST_FOLDS = 20  # A very large case base holds back one of this many.
_MOST_HELD_BACK, _ENOUGH_FOR_TRIALS = 10_000, 1500
_CUTS = np.arange(2, 10) / 10  # Shares of the cases, from the oldest.
_FOLDS_OF_GROUPS_IN_TIME = 3


class Splitter(ABC):
    """Splits one shuffled case base at two levels. ``method`` says how, in words."""

    method: str

    def __init__(self, cases: CaseBase) -> None:
        self._cases = cases

    def for_choice(self) -> CaseBase:
        """Return the cases on which the delivered choice may be made."""
        return self._cases

    def for_evidence(self) -> list[Split]:
        """Return the splits that measure the choice, which is made afresh on each one's base."""
        return self.for_trials(self._cases)

    @abstractmethod
    def for_trials(self, training: CaseBase) -> list[Split]:
        """Return splits of a base of ``for_evidence``, or of ``for_choice``, to choose by."""

    def before(self, cases: CaseBase) -> CaseBase | None:
        """Return a large part of these cases that is edited anyway, for a search to go on from."""
        return None


class CrossValidation(Splitter):
    """Nested folds, the same at both levels.

    The cases outside folds f and g help to choose without f, and to choose without g. So five
    nested folds have only 15 different bases, not 30. To be ``brief``, the choice without a fold is
    tried only on the two folds beside it, which makes 10.
    """

    def __init__(self, cases: CaseBase, count: int, brief: bool = False) -> None:
        super().__init__(cases)
        self._count, self._brief = (count := min(count, _independent(cases))), brief
        self.method = f"{count}-fold cross-validation"
        self._fold_of_row = np.full(cases.rows.max() + 1, -1)
        self._fold_of_row[cases.rows] = stratified_folds(cases, count)

    def for_trials(self, training: CaseBase) -> list[Split]:
        folds = self._fold_of_row[training.rows]
        if np.ptp(folds) == 0:
            return []
        tested = np.unique(folds)
        if self._brief and len(absent := np.setdiff1d(range(self._count), tested)):
            tested = np.intersect1d(tested, np.append(absent - 1, absent + 1) % self._count)
        return [_split(training, folds != fold, folds == fold) for fold in tested]


class RollingOrigin(Splitter):
    """Tests each of the last five tenths of the cases against all that came before it."""

    method = "each period tested against all earlier ones"

    def __init__(self, cases: CaseBase) -> None:
        super().__init__(cases)
        self._cuts = _cuts(cases, _CUTS)

    def for_trials(self, training: CaseBase) -> list[Split]:
        assert training.times is not None
        cuts = self._cuts[self._cuts < training.times.max()][-FOLDS:]
        ends = np.append(cuts[1:], np.inf)
        periods = (_in_time(training, cut, end) for cut, end in zip(cuts, ends, strict=False))
        return [split for splits in periods for split in splits]


class HoldOut(Splitter):
    """Holds some cases back for the evidence, and others for the trials.

    The trials see at most ``sample`` cases. With no limit, sizes are judged at nearly full scale.
    """

    def __init__(self, cases: CaseBase, sample: int) -> None:
        super().__init__(cases)
        which = "held back" if cases.times is None else "the latest, held back"
        self.method = f"{which} from the choice and the editor"
        self._sample, self._inner = sample, list[Split]()
        self._split = held_back(cases)[0]

    def for_choice(self) -> CaseBase:
        return self._split.base

    def for_evidence(self) -> list[Split]:
        return [self._split]

    def for_trials(self, training: CaseBase) -> list[Split]:
        self._inner = self._inner or _for_trials_on(training, self._sample)
        return self._inner

    def before(self, cases: CaseBase) -> CaseBase | None:
        if len(cases) == len(self._cases):
            return self._split.base
        is_at_full_scale = len(cases) == len(self._split.base) <= self._sample
        return self._inner[0].base if self._inner and is_at_full_scale else None


class Sampling(Splitter):
    """The trials of ``HoldOut`` on all the cases, for when the evidence comes from elsewhere."""

    method = "held back"

    def __init__(self, cases: CaseBase, sample: int) -> None:
        super().__init__(cases)
        self._sample = sample

    def for_trials(self, training: CaseBase) -> list[Split]:
        return _for_trials_on(training, self._sample)


class TestCases(Splitter):
    """Takes the evidence from the user's own test cases, and leaves the trials to another."""

    method = "your test cases, which played no part in the choice"

    def __init__(self, test: Split, trials: Splitter) -> None:
        super().__init__(test.base)
        self._test, self._trials = test, trials

    def for_evidence(self) -> list[Split]:
        return [self._test]

    def for_trials(self, training: CaseBase) -> list[Split]:
        return self._trials.for_trials(training)


def in_turns(cases: CaseBase, folds: int, brief: bool = False) -> Splitter:
    """Return the splitter that tests as many of the cases as it can."""
    return CrossValidation(cases, folds, brief) if cases.times is None else RollingOrigin(cases)


def held_back(cases: CaseBase, least: int = 1) -> list[Split]:
    """Return splits that each hold back a fifth or less, until ``least`` cases are tested."""
    count = int(np.clip(len(cases) // _MOST_HELD_BACK, FOLDS, _MOST_FOLDS))
    if cases.times is not None:
        cuts = _cuts(cases, np.array([1 - 1 / count]))
        return [split for cut in cuts for split in _in_time(cases, cut, np.inf)]
    folds, splits = stratified_folds(cases, min(count, _independent(cases))), list[Split]()
    for fold in np.unique(folds) if np.ptp(folds) else ():
        splits.append(_split(cases, folds != fold, folds == fold))
        if sum(len(split.held_out) for split in splits) >= least:
            break
    return splits


def _for_trials_on(training: CaseBase, sample: int) -> list[Split]:
    if sample == 0:
        return []
    if len(training) > sample:
        training = training.take(stratified_sample(training, sample))
    return held_back(training, _ENOUGH_FOR_TRIALS)


def _independent(cases: CaseBase) -> int:
    return len(cases) if cases.group_codes is None else int(cases.group_codes.max()) + 1


def _split(cases: CaseBase, training: Mask, held_out: Mask) -> Split:
    return Split.of(cases, np.flatnonzero(training), np.flatnonzero(held_out)[:_MOST_HELD_BACK])


def _cuts(cases: CaseBase, shares: Floats) -> Floats:
    """Return the times up to which about these shares of the cases came, but never all."""
    assert cases.times is not None
    earlier = cases.times[cases.times < cases.times.max()]
    if len(earlier) == 0:
        return earlier
    return np.unique(np.minimum(np.quantile(cases.times, shares, method="lower"), earlier.max()))


def _in_time(cases: CaseBase, cut: float, end: float) -> Iterator[Split]:
    """Test one period on its past. If most of its groups have a past, they are left out in turn."""
    assert cases.times is not None
    past = cases.times <= cut
    period, groups = ~past & (cases.times <= end), cases.group_codes
    is_new = period if groups is None else period & ~np.isin(groups, groups[past])
    sides = [(past, is_new)]
    if 2 * is_new.sum() < period.sum():
        folds = stratified_folds(cases, _FOLDS_OF_GROUPS_IN_TIME)
        sides = [(past & (folds != each), period & (folds == each)) for each in np.unique(folds)]
    for training, held_out in sides:
        if training.any() and held_out.any():
            yield _split(cases, training, held_out)
