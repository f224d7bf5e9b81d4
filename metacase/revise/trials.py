"""Running candidates on parts of a case base, with the guards on."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.casebase import CaseBase, Split
from cbr.progress import progress
from cbr.threads import in_threads
from maintenance import scoring
from maintenance.editor import EditorError, is_built_in
from maintenance.guarded_editing import Edit
from maintenance.guards import Guards, pinned_cases
from metacase.candidates import Candidate, as_index
from metacase.options import Options

TRIAL_FIGURES = ["deleted", "accuracy", "loss", "error"]


@dataclass(frozen=True)
class Run:
    """What one candidate made of one split."""

    deleted: float
    losses: Floats  # Of the held-out cases.


@dataclass
class _Training:
    """Some training cases, which keep their neighbour graph, and the edits made of them."""

    cases: CaseBase
    edits: dict[Candidate, Edit | EditorError] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Trials:
    """Edits by candidate and training rows. None is made twice, and each failure is noted."""

    def __init__(self, cases: CaseBase, pool: Sequence[Candidate], options: Options) -> None:
        self.failures: dict[Candidate, str] = {}
        self.pinned_rows = cases.rows[pinned_cases(cases, options.pin)]
        # A plug-in need not be safe on threads.
        self.in_parallel = all(is_built_in(each.build()) for each in pool)
        self._options = options
        self._known: dict[bytes, _Training] = {}

    def edit(self, candidate: Candidate, cases: CaseBase) -> Edit:
        """Return what a candidate keeps of some cases."""
        training, options = self._training(cases), self._options
        with training.lock:
            if candidate not in training.edits:
                guards = Guards(options.class_floor, np.isin(cases.rows, self.pinned_rows))
                try:
                    training.edits[candidate] = candidate.apply(
                        training.cases, guards, options.random_state, options.balanced
                    )
                except EditorError as error:
                    training.edits[candidate] = error
                    self.failures.setdefault(candidate, str(error))
        if isinstance(edit := training.edits[candidate], EditorError):
            raise edit
        return edit

    def first_that_works(
        self, candidates: Sequence[Candidate], cases: CaseBase
    ) -> tuple[Candidate, Edit]:
        """Return the first candidate that does not fail on some cases, and its edit."""
        for candidate in candidates:
            try:
                return candidate, self.edit(candidate, cases)
            except EditorError:
                continue
        raise EditorError(" ".join(self.failures.values()))

    def run(self, candidate: Candidate, split: Split) -> Run:
        """Edit a split's base, and put its held-out cases to what is kept."""
        kept = self.edit(candidate, split.base).kept
        split = replace(split, base=self._training(split.base).cases)
        return Run(scoring.percent_deleted(kept), scoring.losses(split, kept, candidate.k))

    def table(self, candidates: Sequence[Candidate], splits: Sequence[Split]) -> pd.DataFrame:
        """Return ``deleted``, ``accuracy``, ``loss`` and its standard ``error``, by candidate.

        A candidate that fails on any split is left out.
        """
        rows = {}
        if splits:
            unedited = candidates[0].unedited
            runs = self._run_all([unedited, *candidates], splits)
            weights = scoring.pooled_weights(splits, self._options.balanced)
            before = np.concatenate([run.losses for run in runs[unedited]])
            for candidate in filter(runs.__contains__, candidates):
                after = np.concatenate([run.losses for run in runs[candidate]])
                accuracy = scoring.accuracy(weights, after)
                rows[candidate] = {
                    "deleted": np.mean([run.deleted for run in runs[candidate]]),
                    "accuracy": accuracy,
                    "loss": scoring.accuracy(weights, before) - accuracy,
                    "error": scoring.paired_error(weights, after - before),
                }
        return pd.DataFrame(list(rows.values()), as_index(rows), TRIAL_FIGURES, dtype=float)

    def _run_all(
        self, candidates: Sequence[Candidate], splits: Sequence[Split]
    ) -> dict[Candidate, list[Run]]:
        def on_split(split: Split) -> dict[Candidate, Run]:
            runs = {}
            for candidate in candidates:
                try:
                    runs[candidate] = self.run(candidate, split)
                except EditorError:
                    continue
            return runs

        work = np.inf if self.in_parallel and len(splits) > 1 else 0
        by_split = list(progress(in_threads(on_split, splits, work), "trying", len(splits)))
        return {
            candidate: [runs[candidate] for runs in by_split]
            for candidate in candidates
            if all(candidate in runs for runs in by_split)
        }

    def _training(self, cases: CaseBase) -> _Training:
        return self._known.setdefault(cases.rows.tobytes(), _Training(cases))
