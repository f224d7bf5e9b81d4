"""How much a run tries, and how it gets its evidence: by the size of the case base and the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.evaluation.splitting import (
    FOLDS,
    MOST_TO_CROSS_VALIDATE,
    HoldOut,
    Sampling,
    Splitter,
    TestCases,
    held_back,
    in_turns,
)
from cbr.evaluation.unseen import with_test_cases
from maintenance.registry import BUILT_IN
from metacase.candidates import NO_EDITING, Candidate
from metacase.careful import LEAST_KEPT_FROM_ALL
from metacase.costs import effort, expected_seconds
from metacase.options import Options
from metacase.retrieve.advice import SHORTLIST
from metacase.retrieve.selector import Selector

# One held-back part would hold too few groups to judge by.
_FEW_GROUPS, _MOST_TO_CROSS_VALIDATE_WITH_FEW_GROUPS = 50, 30_000
# Most editors compare every pair of cases. Past this many, only our own are tried unasked.
_MOST_FOR_ANY_EDITOR = 25_000
_LARGEST_TIMED_SAMPLE, _LEAST_SAMPLE, _SHRINKAGE = 3000, 150, 1.5
_TRAINING_SHARE = 1 - 1 / FOLDS
_FOLDS_WITHOUT_A_CHOICE = 10
_NESTED_RUNS = 15
_FULL_RUNS = 2  # The chosen editor runs once for the evidence, and once for the result.
_EDITORS_SHARE = 1 / 3  # Of the time limit, for one full run.


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """The plan of a run on ``cases``."""

    cases: CaseBase
    splitter: Splitter
    has_trials: bool
    allowed: Sequence[Candidate] | None = None  # If only some of the pool suit so many cases.
    most_seconds: float = np.inf  # What the chosen editor may take on all the cases.
    note: str = ""

    def affordable(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the candidates that there is time to apply, or else the quickest."""
        if self.allowed is not None:
            allowed = set(self.allowed)
            candidates = [each for each in candidates if each in allowed] or candidates
        if np.isinf(self.most_seconds):
            return list(candidates)
        seconds = {each: _seconds(each, self.cases) for each in candidates}
        quick = [each for each in candidates if not seconds[each] > self.most_seconds]
        return quick or [min(candidates, key=seconds.__getitem__)]


def scheme_for(cases: CaseBase, selector: Selector, options: Options) -> Scheme:
    """Return the fullest scheme that should fit in the time."""
    allowed = _allowed(cases, selector.pool, options)
    has_a_choice = selector.has_a_choice and (allowed is None or len(allowed) > 1)
    # Where there are times, even one editor may do better with only the newest cases.
    has_a_choice |= cases.times is not None and selector.pool[0].editor != NO_EDITING
    has_trials = options.max_loss is not None or (has_a_choice and not options.trusts_retrieval)
    has_trials |= options.chooses_threshold
    if _can_cross_validate(cases):
        # A tuned trial is dear. Only a choice of size needs all that the real choice had.
        folds = FOLDS if has_trials else _FOLDS_WITHOUT_A_CHOICE
        splitter = in_turns(cases, folds, brief=options.tune and not options.objective.keeps_limits)
    else:
        all_scale = all(_scales(each) for each in allowed or selector.pool) and not options.plan
        splitter = _holding_out(cases, len(cases) if all_scale else _MOST_FOR_ANY_EDITOR, options)
    scheme = Scheme(cases=cases, splitter=splitter, has_trials=has_trials, allowed=allowed)
    if options.time_limit is not None:
        scheme = _within_time(scheme, allowed or selector.pool, options, options.time_limit)
    if options.test is None:
        return scheme
    test = with_test_cases(cases, options.test)
    return replace(scheme, splitter=TestCases(test, scheme.splitter))


def _can_cross_validate(cases: CaseBase) -> bool:
    has_few_groups = cases.group_codes is not None and cases.group_codes.max() < _FEW_GROUPS
    most = _MOST_TO_CROSS_VALIDATE_WITH_FEW_GROUPS if has_few_groups else MOST_TO_CROSS_VALIDATE
    return len(cases) <= most


def _scales(candidate: Candidate) -> bool:
    return candidate.offers_sizes or candidate.editor == NO_EDITING


def _allowed(
    cases: CaseBase, pool: Sequence[Candidate], options: Options
) -> list[Candidate] | None:
    """Return what a large case base is offered, unless the user named the editors."""
    if options.editors is not None or options.plan or len(cases) <= _MOST_FOR_ANY_EDITOR:
        return None
    # With so many cases to judge by, a search finds its best harmonic mean by itself.
    needs_sizes = options.objective.avoids_harm or not options.baseline.reasoner.is_knn

    def is_allowed(candidate: Candidate) -> bool:
        if candidate.editor.name not in BUILT_IN:
            return True
        if candidate.starts_from_all:
            return (candidate.keep or 1) >= LEAST_KEPT_FROM_ALL
        return candidate.offers_sizes and (needs_sizes or not candidate.editor.parameters)

    return list(filter(is_allowed, pool)) or None


def _holding_out(cases: CaseBase, sample: int, options: Options) -> Splitter:
    if options.test is not None:
        return Sampling(cases, sample)
    if cases.times is not None and cases.groups is not None and not held_back(cases):
        raise InputError("No later cases of other groups can be held out. Leave out the groups.")
    return HoldOut(cases, sample)


def _seconds(candidate: Candidate, cases: CaseBase, rows: int | None = None) -> float:
    return effort(candidate) * expected_seconds(candidate.build(), cases, rows)


def _within_time(
    usual: Scheme, pool: Sequence[Candidate], options: Options, limit: float
) -> Scheme:
    """Pass over slow editors, then shrink the trials' sample, and at last drop the trials."""
    cases, usual = usual.cases, replace(usual, most_seconds=_EDITORS_SHARE * limit)
    editors = usual.affordable(pool)

    def seconds(rows: int, count: int) -> float:
        """Return the time of the slowest ``count`` editors on this many rows."""
        times = np.nan_to_num([_seconds(each, cases, rows) for each in editors])
        return float(np.sort(times)[-count:].sum())

    least = _FULL_RUNS * seconds(len(cases), 1)
    spare, tried = limit - least, SHORTLIST if usual.has_trials else 1
    is_small = _can_cross_validate(cases)
    if (_NESTED_RUNS if is_small else FOLDS) * seconds(len(cases), tried) <= spare:
        return usual

    available = int(_TRAINING_SHARE * len(cases))
    sample, notes = min(_LARGEST_TIMED_SAMPLE, available), []
    while sample >= _LEAST_SAMPLE and FOLDS * seconds(sample, tried) > spare:
        sample = int(sample / _SHRINKAGE)
    has_room = sample >= min(_LEAST_SAMPLE, available) and spare > 0
    if usual.has_trials and not has_room:
        notes.append("The time limit left no room for trials, so retrieval alone chose.")
    elif usual.has_trials:
        notes.append(f"To fit the time limit, the editors were tried on {sample:,} cases.")
    if len(editors) < len(pool):
        notes.append(f"{len(pool) - len(editors)} editors were too slow for the time limit.")
    if spare <= 0:
        notes.append(f"Even the quickest run was expected to take {least:.2g} s.")
    return replace(
        usual,
        splitter=_holding_out(cases, sample, options),
        has_trials=usual.has_trials and has_room,
        note=" ".join(notes),
    )
