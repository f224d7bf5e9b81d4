"""How much a run tries, and how it gets its evidence: by the size of the case base and the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbr.casebase import CaseBase
from cbr.splitting import CrossValidation, HoldOut, Splitter
from metacase.candidates import Candidate
from metacase.costs import expected_seconds
from metacase.options import Options
from metacase.retrieve.advice import SHORTLIST
from metacase.retrieve.selector import Selector

MOST_TO_CROSS_VALIDATE = 3000
_SAMPLE, _LEAST_SAMPLE, _SHRINKAGE = 3000, 150, 1.5  # For the trials on a large case base.
_HELD_BACK_SHARE, _MOST_HELD_BACK = 0.2, 10_000
_FOLDS, _FOLDS_WITHOUT_A_CHOICE = 5, 10
_NESTED_RUNS = 15
_FULL_RUNS = 2  # The chosen editor runs once for the evidence, and once for the result.
_EDITORS_SHARE = 1 / 3  # Of the time limit, for one full run.


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """The plan of a run on ``cases``."""

    cases: CaseBase
    splitter: Splitter
    has_trials: bool
    most_seconds: float = np.inf  # What the chosen editor may take on all the cases.
    note: str = ""

    def affordable(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the candidates that there is time to apply, or else the quickest."""
        if np.isinf(self.most_seconds):
            return list(candidates)
        seconds = {each: expected_seconds(each.build(), self.cases) for each in candidates}
        quick = [each for each in candidates if not seconds[each] > self.most_seconds]
        return quick or [min(candidates, key=seconds.__getitem__)]


def scheme_for(cases: CaseBase, selector: Selector, options: Options) -> Scheme:
    """Return the fullest scheme that should fit in the time."""
    is_a_contest = selector.has_a_choice and not options.trusts_retrieval
    has_trials = is_a_contest or options.max_loss is not None
    if len(cases) > MOST_TO_CROSS_VALIDATE:
        splitter: Splitter = _hold_out(cases, _SAMPLE)
    else:
        splitter = CrossValidation(cases, _FOLDS if has_trials else _FOLDS_WITHOUT_A_CHOICE)
    usual = Scheme(cases=cases, splitter=splitter, has_trials=has_trials)
    if options.time_limit is None:
        return usual
    return _within_time(usual, selector.pool, options.time_limit)


def _held_back(cases: CaseBase) -> int:
    return min(max(int(_HELD_BACK_SHARE * len(cases)), 1), _MOST_HELD_BACK)


def _hold_out(cases: CaseBase, sample: int) -> HoldOut:
    return HoldOut(cases, _held_back(cases), sample, _FOLDS)


def _within_time(usual: Scheme, pool: Sequence[Candidate], limit: float) -> Scheme:
    """Pass over slow editors, then shrink the trials' sample, and at last drop the trials."""
    cases, usual = usual.cases, replace(usual, most_seconds=_EDITORS_SHARE * limit)
    editors = [each.build() for each in usual.affordable(pool)]

    def seconds(rows: int, count: int) -> float:
        """Return the time of the slowest ``count`` editors on this many rows."""
        times = np.nan_to_num([expected_seconds(each, cases, rows) for each in editors])
        return float(np.sort(times)[-count:].sum())

    least = _FULL_RUNS * seconds(len(cases), 1)
    spare, tried = limit - least, SHORTLIST if usual.has_trials else 1
    is_small = len(cases) <= MOST_TO_CROSS_VALIDATE
    if is_small and _NESTED_RUNS * seconds(len(cases), tried) <= spare:
        return usual

    available = len(cases) - _held_back(cases)
    sample, notes = min(_SAMPLE, available), []
    while sample >= _LEAST_SAMPLE and _FOLDS * seconds(sample, tried) > spare:
        sample = int(sample / _SHRINKAGE)
    has_room = sample >= min(_LEAST_SAMPLE, available) and spare > 0
    if usual.has_trials and not has_room:
        notes.append("The time limit left no room for trials, so retrieval alone chose.")
    elif usual.has_trials and (is_small or sample < min(_SAMPLE, available)):
        notes.append(f"To fit the time limit, the editors were tried on {sample:,} cases.")
    if len(editors) < len(pool):
        notes.append(f"{len(pool) - len(editors)} editors were too slow for the time limit.")
    if spare <= 0:
        notes.append(f"Even the quickest run was expected to take {least:.2g} s.")
    return replace(
        usual,
        splitter=_hold_out(cases, sample),
        has_trials=usual.has_trials and has_room,
        note=" ".join(notes),
    )
