"""Running candidates on parts of a case base, with the guards on."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.evaluation.held_out import HeldOut
from cbr.evaluation.routing import NO_ANSWERS, ChosenThreshold, decided
from cbr.evaluation.splitting import Splitter
from cbr.reasoners.reasoning import Answers, ReasonerError
from cbr.reasoners.thresholds import NEAREST, Threshold
from cbr.runtime.progress import progress
from cbr.runtime.threads import in_threads
from cbr.similarity.learned import Similarity, under
from cbr.similarity.registry import BUILT_IN, SimilarityError
from maintenance.context import Context
from maintenance.editor import EditorError, is_built_in
from maintenance.guards import Guards, class_floor, pinned_cases
from maintenance.irreplaceable import irreplaceable
from metacase.candidates import Candidate, Maintained
from metacase.options import Options
from metacase.trial_results import Run, TrialResults

_FAILURES = (EditorError, SimilarityError, ReasonerError)
# Up to this share, a kept set's accuracy depends on its count, and not on what it was taken from.
_FEW = 0.25


@dataclass
class _Training:
    """Some training cases, which keep their neighbour graph, and what was made of them."""

    cases: CaseBase
    made: dict[tuple[Candidate, int | None], Maintained] = field(default_factory=dict)
    answers: dict[tuple[Maintained, bytes], Answers] = field(default_factory=dict)
    searches: dict[object, Any] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Trials:
    """Edits by candidate and training rows. None is made twice, and each failure is noted."""

    def __init__(
        self, cases: CaseBase, pool: Sequence[Candidate], splitter: Splitter, options: Options
    ) -> None:
        self.failures: dict[Candidate, str] = {}
        self.pinned_rows = cases.rows[pinned_cases(cases, options.pin)]
        self.protects = options.protects
        # A user's code need not be safe on threads.
        self._may_use_threads = options.baseline.reasoner.is_knn and _are_ours(pool)
        self._may_use_threads &= not cases.table.is_wide  # Each fold would hold copies of it.
        self._options, self._splitter = options, splitter
        self._known: dict[bytes, _Training] = {}

    def apply(self, candidate: Candidate, cases: CaseBase, size: int | None = None) -> Maintained:
        """Return what a candidate makes of some cases, at its own size or at this one."""
        training = self._training(cases)
        with training.lock:
            usual = training.made.get((candidate, None))
            if usual is not None and size in (None, usual.count):
                return usual
            if (candidate, size) not in training.made:
                training.made[candidate, size] = self._made(candidate, training.cases, size)
            return training.made[candidate, size]

    def first_that_works(self, candidates: Sequence[Candidate], cases: CaseBase) -> Maintained:
        """Apply the first candidate that does not fail on some cases."""
        for candidate in candidates:
            try:
                return self.apply(candidate, cases)
            except _FAILURES as error:
                self.failures.setdefault(candidate, str(error))
        raise EditorError(" ".join(dict.fromkeys(self.failures.values())))

    def run(self, maintained: Maintained, split: Split) -> Run:
        """Put a split's held-out cases to what was kept of its base."""
        known, key = self._training(split.base).answers, (maintained, split.held_out.rows.tobytes())
        candidate, own = maintained.candidate, split.base
        split = Split(maintained.cases, split.held_out, split.queries)
        if key not in known:
            relearned = candidate.similarity and partial(self._relearned, candidate.similarity, own)
            known[key] = candidate.reasoner.answers(split, maintained.edit.kept, relearned or None)
        return Run(split=split, maintained=maintained, answers=known[key])

    def unedited(self, split: Split) -> Run:
        """Put a split's held-out cases to the user's own reasoner, with every case."""
        return self.run(self.apply(self._options.baseline, split.base), split)

    def results(self, splits: Sequence[Split], worth: float = 1) -> TrialResults:
        """Return the trials on some splits, with no candidate tried yet."""
        unedited = list(in_threads(self.unedited, splits, self.work_on(splits)))
        return TrialResults(self._at_best_threshold(unedited), self._options.objective.costs, worth)

    def add(self, candidates: Sequence[Candidate], results: TrialResults) -> None:
        """Try some more candidates. One that fails on any split is left out."""

        def on_split(split: Split) -> dict[Candidate, Run]:
            runs = {}
            for candidate in candidates:
                try:
                    if candidate not in self.failures:
                        runs[candidate] = self.run(self.apply(candidate, split.base), split)
                except _FAILURES as error:
                    self.failures.setdefault(candidate, str(error))
            return runs

        splits = [run.split for run in results.unedited]
        tried = in_threads(on_split, splits, self.work_on(splits))
        by_split = list(progress(tried, "trying", len(splits)))
        for candidate in candidates:
            if all(candidate in runs for runs in by_split):
                runs = [each[candidate] for each in by_split]
                results.runs[candidate] = self._at_best_threshold(runs)

    def threshold_for(self, candidate: Candidate, training: CaseBase) -> Threshold | None:
        """Return a candidate's threshold. One that is to be chosen comes from trials on these."""
        threshold = candidate.reasoner.threshold
        if not isinstance(threshold, ChosenThreshold):
            return threshold
        splits = self._splitter.for_trials(training)
        runs = [self.run(self.apply(candidate, split.base), split) for split in splits]
        return self._fitted(threshold, runs) if runs else threshold.without_evidence()

    def at_unbiased_thresholds(
        self, delivered: Candidate, runs: Sequence[Run], splits: Sequence[Split]
    ) -> list[Run]:
        """Put each run under a threshold that was chosen without its held-out cases.

        They stand for a ``delivered`` candidate. If that will answer nothing, neither do they.
        """
        final = self.threshold_for(delivered, self._splitter.for_choice())
        if final is not None and final.value == NO_ANSWERS:
            return _at(runs, [replace(final, match=NEAREST)] * len(runs))
        pairs = zip(runs, splits, strict=True)
        chosen = [self.threshold_for(run.maintained.candidate, each.base) for run, each in pairs]
        return _at(runs, chosen)

    def work_on(self, splits: Sequence[Split]) -> float:
        """Return what to tell ``in_threads`` of a job on each split."""
        return np.inf if self._may_use_threads and len(splits) > 1 else 0

    def _relearned(self, similarity: Similarity, cases: CaseBase, known: Mask) -> CaseBase:
        """Return some cases under a similarity that was learned from the ``known`` ones alone."""
        training, key = self._training(cases), (similarity, known.tobytes())
        with training.lock:
            if key not in training.searches:
                part = cases.take(np.flatnonzero(known))
                training.searches[key] = similarity.fit(part, self._options.random_state).metric
            return under(cases, training.searches[key])

    def _at_best_threshold(self, runs: list[Run]) -> list[Run]:
        threshold = runs[0].maintained.candidate.reasoner.threshold
        if not isinstance(threshold, ChosenThreshold):
            return runs
        return _at(runs, [self._fitted(threshold, runs)] * len(runs))

    def _fitted(self, threshold: ChosenThreshold, runs: Sequence[Run]) -> Threshold:
        held_out = HeldOut.of([run.split for run in runs], self._options.objective.costs)
        return threshold.fitted([run.answers for run in runs], held_out.weights)

    def _made(self, candidate: Candidate, cases: CaseBase, size: int | None) -> Maintained:
        options = self._options
        floor = class_floor(candidate.k) if options.guards else 0
        pinned = np.isin(cases.rows, self.pinned_rows)
        if self.protects:
            pinned |= irreplaceable(cases)
        context = Context(
            guards=Guards(floor, pinned),
            reasoner=candidate.reasoner,
            importance=options.objective.costs.importance(cases.labels),
            may_sample=True,
            many_sizes=options.objective.keeps_limits,
            searches=self._training(cases).searches,
        )
        if candidate.offers_sizes and not candidate.starts_from_all:
            context = replace(context, start=self._start(candidate, cases, size))
        return candidate.apply(
            cases, context, seed=options.random_state, balanced=options.balanced, size=size
        )

    def _start(self, candidate: Candidate, cases: CaseBase, size: int | None) -> Mask | None:
        """Return what the candidate kept of most of these cases, if a search can go on from it."""
        part = self._splitter.before(cases)
        if part is None or candidate.recent is not None:
            return None
        if not self._options.objective.keeps_limits:  # Or else the part is tried at its own size.
            size = size or candidate.planned_size(cases)
        earlier = self.apply(candidate, part, size and like_size(size, len(cases), len(part)))
        self._training(part).searches.clear()  # Its search is done with, and may be large.
        return np.isin(cases.rows, part.rows[earlier.edit.kept])

    def _training(self, cases: CaseBase) -> _Training:
        return self._known.setdefault(cases.rows.tobytes(), _Training(cases))


def _at(runs: Sequence[Run], thresholds: Sequence[Threshold | None]) -> list[Run]:
    if not (given := [each for each in thresholds if each is not None]):
        return list(runs)
    answers = decided([run.answers for run in runs], given)
    return [replace(run, answers=each) for run, each in zip(runs, answers, strict=True)]


def like_size(count: int, total: int, part: int) -> int:
    """Return how many of a ``part`` of the cases stand for ``count`` of the ``total``."""
    if count <= _FEW * total and 2 * count <= part:
        return count
    return max(1, round(count * part / total))


def _are_ours(pool: Sequence[Candidate]) -> bool:
    learners = {each.similarity.learner for each in pool if each.similarity is not None}
    editors = {each.editor: each for each in pool}.values()
    return learners <= set(BUILT_IN) and all(is_built_in(each.build()) for each in editors)
