"""Trying editors by cross-validation, with the guards on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from cbr.arrays import Floats, Ints, Mask
from cbr.casebase import CaseBase
from cbr.ordering import stratified_folds
from cbr.threads import in_threads
from maintenance import scoring
from maintenance.editor import Editor, EditorError, is_built_in
from maintenance.guarded_editing import guarded_edit
from maintenance.guards import Guards
from metacase.learning import BASELINE
from metacase.runner import progress

Folds = frozenset[int]


@dataclass(frozen=True)
class Rules:
    """What every run of an editor obeys. ``share`` is the part to keep, if that is fixed."""

    k: int
    guards: Guards
    share: float | None
    balanced: bool

    def size(self, cases: int) -> int | None:
        """Return how many of some cases to keep, if that is fixed."""
        return None if self.share is None else max(1, round(self.share * cases))


@dataclass(frozen=True)
class Run:
    """One editor's result with some folds held out."""

    deleted: float
    losses: Floats  # For every case; NaN where it was not held out.


class Trials:
    """Runs of editors on a case base without some of its folds. None is made twice.

    A run without folds f and g helps to choose an editor that fold f has never met, and one that
    fold g has never met. So a nested cross-validation over five folds takes 15 runs, not 30.
    """

    def __init__(self, cases: CaseBase, rules: Rules, count: int) -> None:
        self.cases, self.rules = cases, rules
        self.count = min(count, len(cases))
        self.folds: Ints = stratified_folds(cases, self.count)
        self.failures: dict[str, str] = {}
        self._runs: dict[Folds, dict[str, Run]] = {}

    def run(self, wanted: Mapping[Folds, Mapping[str, Editor]]) -> None:
        """Run the editors wanted for each set of held-out folds. One that fails is noted."""
        jobs = [
            (folds, todo)
            for folds, editors in wanted.items()
            for todo in [{n: e for n, e in editors.items() if n not in self._runs.get(folds, {})}]
            if len(folds) < self.count and (todo or folds not in self._runs)
        ]
        # A plug-in need not be safe on threads.
        ours = all(is_built_in(editor) for _, todo in jobs for editor in todo.values())
        results = in_threads(lambda job: self._edit(*job), jobs, np.inf if ours else 0)
        for (folds, _), runs in zip(jobs, progress(results, "trying", len(jobs)), strict=True):
            self._runs.setdefault(folds, {}).update(runs)

    def _edit(self, folds: Folds, editors: Mapping[str, Editor]) -> dict[str, Run]:
        held = self.within(folds)
        training = np.flatnonzero(~held)
        split, rules = self.cases.split(training, np.flatnonzero(held)), self.rules
        masks = {BASELINE: np.ones(len(training), dtype=bool)}
        guards, size = rules.guards.take(training), rules.size(len(training))
        for name, editor in editors.items():
            try:
                masks[name] = guarded_edit(clone(editor), split.base, guards, size, rules.k).kept
            except EditorError as error:
                self.failures.setdefault(name, str(error))
        runs = {}
        for name, kept in masks.items():
            runs[name] = Run(scoring.percent_deleted(kept), np.full(len(held), np.nan))
            runs[name].losses[held] = scoring.losses(split, kept, rules.k)
        return runs

    def within(self, folds: Iterable[int]) -> Mask:
        """Return which cases are in these folds."""
        return np.isin(self.folds, list(folds))

    def inner_folds(self, unseen: Folds) -> list[Folds]:
        """Return what a cross-validation that never meets ``unseen`` holds out in turn."""
        if len(unseen) + 1 >= self.count:
            return []
        return [unseen | {fold} for fold in range(self.count) if fold not in unseen]

    def losses(self, name: str, unseen: Folds = frozenset()) -> Floats:
        """Return each case's loss when its fold was held out; NaN in the unseen folds."""
        losses = np.full(len(self.cases), np.nan)
        for folds in self.inner_folds(unseen):
            own = self.within(folds - unseen)
            losses[own] = self.held_out(name, folds)[own]
        return losses

    def has(self, names: Iterable[str], folds: Folds) -> bool:
        """Say whether one of these editors ran without these folds."""
        return any(name in self._runs[folds] for name in names)

    def held_out(self, name: str, folds: Folds) -> Floats:
        """Return the losses of one run."""
        return self._runs[folds][name].losses

    def table(self, names: Iterable[str], unseen: Folds = frozenset()) -> pd.DataFrame:
        """Return ``deleted``, ``accuracy``, ``loss`` and its standard ``error``, by editor."""
        seen, inner = ~self.within(unseen), self.inner_folds(unseen)
        about = (self.cases.task, self.cases.targets[seen], self.cases.codes[seen])
        weights = scoring.case_weights(*about, self.rules.balanced)
        whole, rows = self.losses(BASELINE, unseen)[seen], {}
        for name in names:
            if inner and all(name in self._runs[folds] for folds in inner):
                lost = self.losses(name, unseen)[seen]
                deleted = np.mean([self._runs[folds][name].deleted for folds in inner])
                accuracy = scoring.accuracy(weights, lost)
                loss = scoring.accuracy(weights, whole) - accuracy
                rows[name] = (deleted, accuracy, loss, scoring.paired_error(weights, lost - whole))
        columns = ["deleted", "accuracy", "loss", "error"]
        return pd.DataFrame(list(rows.values()), list(rows), columns, dtype=float)
