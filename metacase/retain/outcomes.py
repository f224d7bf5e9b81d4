"""What candidates make of one split: the outcomes that a meta-case holds."""

import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import Split
from cbr.errors import InputError
from cbr.evaluation import scoring
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import Reasoner
from cbr.reasoners.saved import SavedReasoner
from maintenance.chains import steps_of
from maintenance.context import Context
from maintenance.editor import edit
from maintenance.guards import Guards, class_floor
from metacase.base.metacases import Outcome
from metacase.candidates import Candidate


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
    plain reasoner, and whatever is tuned, run as in ``maintain``.
    """
    outcomes, failures, bare = {}, {}, dict[Candidate, tuple[Mask, float]]()
    for candidate in candidates:
        try:
            if _depends_on_context(candidate):
                outcomes[candidate] = _as_maintained(candidate, split, seed)
                continue
            if (key := _for(SavedReasoner, candidate)) not in bare:
                bare[key] = timed_edit(candidate, split, seed)
            outcomes[candidate] = _scored(candidate, split, *bare[key])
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


def _depends_on_context(candidate: Candidate) -> bool:
    sees_context = any(step.sees_context() for step in steps_of(candidate.build()))
    return candidate.is_tuned or (sees_context and not candidate.reasoner.needs_saving)


def _as_maintained(candidate: Candidate, split: Split, seed: int) -> Outcome:
    guards = Guards(class_floor(candidate.k), np.zeros(len(split.base), dtype=bool))
    context = Context(guards=guards, reasoner=candidate.reasoner)
    maintained = candidate.apply(split.base, context, seed=seed)
    measured = Split(maintained.cases, split.held_out, split.queries)
    return _scored(candidate, measured, maintained.edit.kept)


def _scored(
    candidate: Candidate, split: Split, kept: Mask, seconds: float | None = None
) -> Outcome:
    figures = scoring.score(split, kept, candidate.reasoner)
    return figures if seconds is None else figures | {"seconds": seconds}
