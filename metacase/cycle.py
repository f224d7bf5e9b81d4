"""The case-based cycle at the meta level: retrieve a shortlist, try it, and apply the best."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from cbr.arrays import Floats, Mask, mask_of
from cbr.casebase import CaseBase
from cbr.ordering import stratified_sample
from cbr.threads import in_threads
from maintenance import scoring
from maintenance.editor import Editor, EditorError
from maintenance.editors.compact import Compact
from maintenance.editors.sampling import KeepAll
from maintenance.guarded_editing import Edit, guarded_edit
from metacase.evidence import Evidence, weigh
from metacase.learning import BASELINE
from metacase.objectives import loss_bound
from metacase.pool import pool_of
from metacase.recommendation import Adviser, Recommendation
from metacase.scheme import Scheme
from metacase.trials import Folds, Rules, Trials

SHORTLIST = 3
_NONE: Folds = frozenset()


@dataclass(frozen=True)
class Shortlist:
    """The editors to choose from, most promising first, and the advice that picked them."""

    editors: dict[str, Editor]
    advice: Recommendation | None


class Cycle:
    """One maintenance run on cases that are already in their canonical order.

    A small case base is cross-validated, and the whole choice is made again without each fold.
    From a large one some cases are held back, and the choice is made on a sample of the others.
    """

    def __init__(
        self, cases: CaseBase, adviser: Adviser, rules: Rules, scheme: Scheme, tries: int | None
    ) -> None:
        self.cases, self.adviser, self.rules, self.scheme = cases, adviser, rules, scheme
        self._tries = 0 if scheme.sample == 0 else tries
        self.held_back = mask_of(stratified_sample(cases, scheme.held_back), len(cases))
        self._sample = np.flatnonzero(~self.held_back)
        if scheme.held_back:
            self._sample = self._sample[
                stratified_sample(cases.take(self._sample), scheme.sample or 1000)
            ]
        tried = cases.take(self._sample) if scheme.held_back else cases
        self.trials = Trials(
            tried, replace(rules, guards=rules.guards.take(self._sample)), scheme.folds
        )
        self.shortlist = self._retrieve(_NONE)
        self._try({_NONE: self.shortlist})
        self.table = self._judge(self.shortlist, _NONE)

    def apply(self) -> tuple[str, Edit]:
        """Run the best editor on all the cases or, if it fails there, the next best."""
        size, failures = self.rules.size(len(self.cases)), self.trials.failures
        for name in self._preferences(self.shortlist, _NONE):
            editor = clone(self.shortlist.editors.get(name, KeepAll()))
            try:
                return name, guarded_edit(editor, self.cases, self.rules.guards, size, self.rules.k)
            except EditorError as error:
                failures[name] = str(error)
        raise EditorError(" ".join(failures.values()))

    def evidence(self, name: str, kept: Mask) -> Evidence:
        """Measure what was done, on cases that had no part in it."""
        if self.scheme.held_back:
            before, after = self._on_held_back(self.shortlist.editors.get(name, KeepAll()))
            method = "held back from the choice and the editor"
        else:
            before, after = self._nested(idle=bool(kept.all()))
            method = f"{self.trials.count}-fold cross-validation"
            if self.shortlist.advice is not None:
                method += ", choosing the editor afresh without each fold"
        return weigh(self.cases, before, after, kept, self.rules.balanced, method)

    def _retrieve(self, unseen: Folds) -> Shortlist:
        adviser, objective = self.adviser, self.adviser.objective
        editors = adviser.pool.editors
        if len(editors) == 1 and not adviser.plan:
            return Shortlist(editors, None)
        advice = adviser.advise(self.trials.cases.take(np.flatnonzero(~self.trials.within(unseen))))
        ranking = advice.ranking
        if adviser.plan:
            settings = (self.cases.task, adviser.k, adviser.seed, objective.balanced)
            editors = pool_of(ranking["editor"], *settings).editors
        ranking = ranking[[self.scheme.affords(editors[name]) for name in ranking["editor"]]]
        if ranking.empty:
            ranking = advice.ranking[advice.ranking["editor"] == self.scheme.fastest(editors)]
        known, new = (list(ranking["editor"][ranking["score"].notna() == has]) for has in (1, 0))
        if self._tries == 0:
            return Shortlist({name: editors[name] for name in (known + new)[:1]}, advice)
        names = known[: self._tries or SHORTLIST]
        if len(names) > 1 and advice._usual in known[len(names) :] and not adviser.plan:
            names[-1] = advice._usual
        if self._tries is None and objective.max_loss is not None:
            # Every size of compact comes from one run, and a budget is mostly a matter of size.
            others = [name for name in known if not isinstance(editors[name], Compact)]
            names = [name for name in known if name not in others[SHORTLIST - 1 :]]
        return Shortlist({name: editors[name] for name in names + new}, advice)

    def _needs_trials(self, shortlist: Shortlist) -> bool:
        if self.scheme.sample == 0:
            return False
        several = shortlist.advice is not None and self._tries != 0
        return several or self.adviser.objective.max_loss is not None

    def _try(self, shortlists: dict[Folds, Shortlist]) -> None:
        wanted: dict[Folds, dict[str, Editor]] = {}
        for unseen, shortlist in shortlists.items():
            for folds in self.trials.inner_folds(unseen) if self._needs_trials(shortlist) else []:
                wanted.setdefault(folds, {}).update(shortlist.editors)
        self.trials.run(wanted)

    def _judge(self, shortlist: Shortlist, unseen: Folds) -> pd.DataFrame:
        objective = self.adviser.objective
        if not self._needs_trials(shortlist):
            return pd.DataFrame(
                columns=["deleted", "accuracy", "loss", "error", "score"], dtype=float
            )
        table = self.trials.table(shortlist.editors, unseen)
        if objective.max_loss is not None:
            predicted = pd.DataFrame(columns=["loss", "spread"], dtype=float)
            if shortlist.advice is not None:
                predicted = shortlist.advice._predicted
            seen = int((~self.trials.within(unseen)).sum())
            table["loss_bound"] = loss_bound(table, predicted, seen)
        return table.assign(score=objective.score(table))

    def _preferences(self, shortlist: Shortlist, unseen: Folds) -> list[str]:
        """Return the editors worth applying, best first."""
        table, advice = self._judge(shortlist, unseen), shortlist.advice
        names = (
            self.adviser.objective.order(table, advice._usual if advice else None)
            if len(table)
            else []
        )
        working = [name for name in shortlist.editors if name not in self.trials.failures]
        if self.adviser.objective.max_loss is not None and working:
            return [*names, BASELINE]
        return names or working

    def _nested(self, idle: bool) -> tuple[Floats, Floats]:
        trials = self.trials
        outer = [frozenset({fold}) for fold in range(trials.count)]
        retrieved = in_threads(self._retrieve, [] if idle else outer, np.inf)
        shortlists = dict(zip(outer, retrieved, strict=False))
        self._try(shortlists)
        wanted: dict[Folds, dict[str, Editor]] = {unseen: {} for unseen in outer}
        for unseen, shortlist in shortlists.items():
            best = self._preferences(shortlist, unseen)[:1]
            wanted[unseen] = {name: shortlist.editors.get(name, KeepAll()) for name in best}
        trials.run(wanted)
        before = trials.losses(BASELINE)
        after = before.copy()
        for unseen in shortlists:
            if not trials.has(wanted[unseen], unseen):
                raise EditorError(" ".join(trials.failures.values()))
            own = trials.within(unseen)
            after[own] = trials.held_out(next(iter(wanted[unseen])), unseen)[own]
        return before, after

    def _on_held_back(self, editor: Editor) -> tuple[Floats, Floats]:
        training, rules = np.flatnonzero(~self.held_back), self.rules
        split = self.cases.split(training, np.flatnonzero(self.held_back))
        guards, size = rules.guards.take(training), rules.size(len(training))
        kept = guarded_edit(clone(editor), split.base, guards, size, rules.k).kept
        before, after = np.full((2, len(self.cases)), np.nan)
        before[self.held_back] = scoring.losses(split, np.ones_like(kept), rules.k)
        after[self.held_back] = scoring.losses(split, kept, rules.k)
        return before, after
