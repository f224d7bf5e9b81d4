"""What candidates make of one split: the outcomes that a meta-case holds."""

import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from cbr.arrays import Mask
from cbr.cases.split import Split
from cbr.errors import InputError
from cbr.evaluation import scoring
from cbr.evaluation.harm import Harm, beats_chance
from cbr.evaluation.held_out import HeldOut
from cbr.evaluation.scoring import ErrorCosts
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import Answers, Reasoner
from cbr.reasoners.saved import SavedReasoner
from maintenance.chains import steps_of
from maintenance.context import Context
from maintenance.editor import edit
from maintenance.guards import Guards, class_floor
from metacase.base.metacases import Outcome
from metacase.candidates import Candidate
from metacase.objectives.harmless import loss_bound

HOPELESS = 100.0  # The loss bound where nothing could be shown to be harmless.


def for_both_reasoners(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return each candidate for the saved reasoner, and then each for the plain one."""
    given = list(candidates)
    return [_for(kind, each) for kind in (SavedReasoner, PlainReasoner) for each in given]


def _for(kind: type[Reasoner], candidate: Candidate) -> Candidate:
    return replace(candidate, reasoner=kind(k=candidate.k, vote=candidate.reasoner.vote))


def outcomes_of(
    candidates: Iterable[Candidate], split: Split, seed: int
) -> tuple[dict[Candidate, Outcome], dict[Candidate, str]]:
    """Return each candidate's outcome, and the message of each that failed.

    An editor that knows nothing of the reasoner runs bare, and once for both. One that serves the
    plain reasoner, and whatever is tuned or sized, run as in ``maintain``.
    """
    outcomes, failures, scorer = {}, {}, _Scorer(split, seed)
    for candidate in candidates:
        try:
            outcomes[candidate] = scorer.outcome(candidate)
        except InputError as error:
            failures[candidate] = str(error)
    return outcomes, failures


def timed_edit(candidate: Candidate, split: Split, seed: int) -> tuple[Mask, float]:
    """Return what a bare editor keeps, and its seconds. The neighbour graph is not timed."""
    split.base.neighbours(candidate.k)
    split.base.neighbourhood.enemies()
    editor, start = candidate.build(seed), time.perf_counter()
    kept = edit(editor, split.base)
    return kept, float(f"{time.perf_counter() - start:.2g}")


class _Scorer:
    """Scores candidates on one split, and does no piece of work twice."""

    def __init__(self, split: Split, seed: int) -> None:
        self._split, self._seed = split, seed
        self._shuffled = split.base.replace(order_is_final=False)  # As ``maintain`` has them.
        self._held_out = HeldOut.of([split], ErrorCosts())
        self._bare: dict[Candidate, tuple[Mask, float]] = {}
        self._searches: dict[object, Any] = {}
        self._unedited = cache(self._with_every_case)

    def outcome(self, candidate: Candidate) -> Outcome:
        sees_context = any(step.sees_context() for step in steps_of(candidate.build()))
        serves_plain = sees_context and not candidate.reasoner.needs_saving
        if candidate.is_tuned or candidate.keep or serves_plain:
            return self._as_maintained(candidate)
        if (key := _for(SavedReasoner, candidate)) not in self._bare:
            self._bare[key] = timed_edit(candidate, self._split, self._seed)
        kept, seconds = self._bare[key]
        return self._scored(candidate, self._split, kept) | {"seconds": seconds}

    def _as_maintained(self, candidate: Candidate) -> Outcome:
        split = self._split
        context = Context(
            guards=Guards(class_floor(candidate.k), np.zeros(len(split.base), dtype=bool)),
            reasoner=candidate.reasoner,
            many_sizes=True,
            searches=self._searches,
        )
        maintained = candidate.apply(self._shuffled, context, seed=self._seed)
        measured = Split(maintained.cases, split.held_out, split.queries)
        return self._scored(candidate, measured, maintained.edit.kept)

    def _scored(self, candidate: Candidate, split: Split, kept: Mask) -> dict[str, float]:
        answers = candidate.reasoner.answers(split, kept)
        figures = scoring.score_of(split, kept, answers)
        if candidate.is_tuned:
            return figures
        before, is_informative = self._unedited(candidate.reasoner)
        harm = Harm.of(self._held_out, [before], [answers])
        if split.base.solutions.has_classes:
            figures["auc"] = harm.means[-1].after
        # As if a trial had held out each of the cases in turn.
        worth = len(split.base) / len(split.held_out)
        bound = loss_bound(harm, len(split.held_out), worth) if is_informative else HOPELESS
        return figures | {"loss_bound": min(bound, HOPELESS)}

    def _with_every_case(self, reasoner: Reasoner) -> tuple[Answers, bool]:
        answers = reasoner.answers(self._split, np.ones(len(self._split.base), dtype=bool))
        repeats = round(len(self._split.base) / len(self._split.held_out))
        is_informative = beats_chance(self._split.base.solutions, [answers] * max(repeats, 1))
        return answers, is_informative and not len(self._split.base.solutions.extremes())
