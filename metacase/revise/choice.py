"""Choosing a candidate: retrieve a shortlist, try it, and put it in order."""

from dataclasses import dataclass

import pandas as pd

from cbr.casebase import CaseBase
from metacase.candidates import Candidate
from metacase.objectives import loss_bound
from metacase.options import Options
from metacase.retrieve.advice import SHORTLIST, Advice
from metacase.retrieve.selectors import selector_for
from metacase.revise.scheme import scheme_for
from metacase.revise.trials import Trials


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice:
    """The candidates worth applying, best first, and what put them in that order."""

    preferences: list[Candidate]
    trials: pd.DataFrame  # By candidate, with its score. Empty if nothing was tried.
    advice: Advice | None  # None if there was only one candidate.


class Chooser:
    """Makes the choice on any part of one shuffled case base, from that part alone."""

    def __init__(self, cases: CaseBase, shuffled: CaseBase, options: Options) -> None:
        self.options = options
        self.selector = selector_for(cases, options)
        self.scheme = scheme_for(shuffled, self.selector, options)
        self.trials = Trials(cases, self.selector.pool, options)
        self._choices: dict[bytes, Choice] = {}

    def choose(self, training: CaseBase) -> Choice:
        """Return the choice for these cases. It is given no others, so it cannot leak."""
        key = training.rows.tobytes()
        if key not in self._choices:
            advice = self.selector.rank(training) if self.selector.has_a_choice else None
            shortlist = self.selector.pool if advice is None else self._shortlist(advice)
            trials = self._try(shortlist, training, advice)
            preferences = self._in_order(shortlist, trials, advice)
            self._choices[key] = Choice(preferences=preferences, trials=trials, advice=advice)
        return self._choices[key]

    def _shortlist(self, advice: Advice) -> list[Candidate]:
        advice = advice.among(self.scheme.affordable(advice.candidates))
        if self.options.trusts_retrieval or not self.scheme.has_trials:
            return advice.candidates[:1]
        if self.options.tries is None and self.options.max_loss is not None:
            return advice.shortlist_of_sizes()
        return advice.shortlist(self.options.tries or SHORTLIST)

    def _try(
        self, shortlist: list[Candidate], training: CaseBase, advice: Advice | None
    ) -> pd.DataFrame:
        objective = self.options.objective
        splits = self.scheme.splitter.for_trials(training) if self.scheme.has_trials else []
        table = self.trials.table(shortlist, splits)
        if splits and objective.max_loss is not None:
            tested = sum(len(split.held_out) for split in splits)
            table["loss_bound"] = loss_bound(table, advice.predicted if advice else None, tested)
        return table.assign(score=objective.score(table) if splits else 0.0)

    def _in_order(
        self, shortlist: list[Candidate], trials: pd.DataFrame, advice: Advice | None
    ) -> list[Candidate]:
        objective = self.options.objective
        best_on_average = advice.best_on_average if advice else None
        qualified = [] if trials.empty else objective.order(trials, best_on_average)
        working = [each for each in shortlist if each not in self.trials.failures]
        if objective.max_loss is not None and working:
            return [*qualified, working[0].unedited]  # Keeping everything is within any budget.
        return qualified or working
