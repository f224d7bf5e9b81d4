"""Choosing a candidate: retrieve a shortlist, try it, and put it in order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
import pandas as pd

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.runtime.progress import progress
from cbr.runtime.threads import in_threads
from metacase.candidates import NO_EDITING, Candidate, Maintained, as_index
from metacase.objectives.harmless import is_thin
from metacase.options import Options
from metacase.retrieve.advice import Advice
from metacase.retrieve.selectors import selector_for
from metacase.revise.independence import check_splittable, with_copies_together, with_repeats
from metacase.revise.posterior import expected_accuracy, posterior
from metacase.revise.rounds import try_in_rounds
from metacase.revise.scheme import scheme_for
from metacase.revise.trials import Trials, like_size
from metacase.trial_results import FIGURES, TrialResults

_WINDOWS = (0.5, 0.25, 0.1)  # Where there are times: the newest shares that are tried alone.
_SAFER = 3  # A safer set has this many times the cases, or half of them.
_ABOUT_AS_LARGE = 1.8  # Sets of one size speak for those of the next size down, and no further.


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice:
    """The candidates worth applying, best first, and what put them in that order."""

    preferences: list[Candidate]
    trials: pd.DataFrame  # By candidate, with its score. Empty if nothing was tried.
    advice: Advice | None  # None if there was only one candidate, or no meta-case base.


class Chooser:
    """Makes the choice on any part of a case base, from that part alone. ``order`` shuffles it."""

    def __init__(self, cases: CaseBase, order: Ints, options: Options) -> None:
        check_splittable(cases)
        self.options, self.objective = options, options.objective
        self.selector = selector_for(cases, options)
        self.has_groups = cases.groups is not None
        grouped, self.copies = with_copies_together(cases)
        self.scheme = scheme_for(
            grouped.take(order).replace(order_is_final=False), self.selector, options
        )
        self.trials = Trials(cases, self.selector.pool, self.scheme.splitter, options)
        self._advice: dict[bytes, Advice] = {}
        self._choices: dict[bytes, Choice] = {}
        self._safer: dict[bytes, Choice] = {}

    def choose(self, training: CaseBase) -> Choice:
        """Return the choice for these cases. It is given no others, so it cannot leak."""
        key = training.rows.tobytes()
        if key not in self._choices:
            shortlist, advice = self.shortlist(training)
            self._choices[key] = self.among(shortlist, training, advice)
        return self._choices[key]

    def among(
        self, shortlist: list[Candidate], training: CaseBase, advice: Advice | None
    ) -> Choice:
        """Try a shortlist, and put it in order."""
        trials = self._try(shortlist, training, advice)
        preferences = self._in_order(shortlist, trials, advice)
        return Choice(preferences=preferences, trials=trials, advice=advice)

    def shortlist(self, training: CaseBase) -> tuple[list[Candidate], Advice | None]:
        """Return the candidates to try on some cases, and the advice behind them."""
        if not (self.selector.has_a_choice and len(self.selector.meta)):
            return self._with_windows(self.selector.pool), None
        key = training.rows.tobytes()
        if key not in self._advice:
            self._advice[key] = self.selector.rank(training)
        advice = self._advice[key]
        affordable = advice.among(self.scheme.affordable(advice.candidates))
        if self.options.trusts_retrieval or not self.scheme.has_trials:
            return affordable.candidates[:1], advice
        return self._with_windows(self.selector.shortlist(affordable, training)), advice

    def deliver(self, choice: Choice) -> Maintained:
        """Apply a choice to all the cases."""
        return self.trials.first_that_works(choice.preferences, self.scheme.cases)

    def confirmed(self, choose: Callable[[CaseBase], Choice]) -> Choice:
        """Return the real choice, unless most repeats of it on fewer cases keep far more.

        It was then likely to be lucky, and the evidence would be about larger sets than it keeps.
        """
        splitter = self.scheme.splitter
        first = choose(splitter.for_choice())
        if not self.objective.keeps_limits or _share_kept(first) == 1:
            return first
        if len(splits := splitter.for_evidence()) < 2:
            return first
        if first.preferences[0].recent is not None:  # Larger sets would bring back the old cases.
            return first
        bases, work = [each.base for each in splits], self.trials.work_on(splits)
        repeats = progress(in_threads(choose, bases, work), "repeating", len(bases))
        least = median(map(_share_kept, repeats)) / _ABOUT_AS_LARGE
        if _share_kept(first) >= least:
            return first
        return self._no_smaller_than(least, splitter.for_choice())

    def safer(self, training: CaseBase) -> Choice:
        """Choose again within the limits, among sizes well above that of the first choice."""
        key, kept = training.rows.tobytes(), _share_kept(self.choose(training))
        if key not in self._safer:
            self._safer[key] = self._no_smaller_than(min(_SAFER * kept, (1 + kept) / 2), training)
        return self._safer[key]

    def afresh(self, training: CaseBase, delivered: Maintained, is_safer: bool) -> Maintained:
        """Return what stands for the delivered result, when only these cases are known.

        The method is chosen afresh, and takes the delivered size. Where trials choose the size,
        that too is chosen afresh, and is the ``safer`` one if the delivered one is.
        """
        if self.objective.keeps_limits:
            choice = self.safer(training) if is_safer else self.choose(training)
            return self.trials.first_that_works(choice.preferences, training)
        candidate = self._method_for(training, delivered.candidate)
        if not all(each.keep or each.offers_sizes for each in (candidate, delivered.candidate)):
            return self.trials.apply(candidate, training)
        size = like_size(delivered.count, len(delivered.cases), len(training))
        return self.trials.apply(candidate, training, size)

    def _no_smaller_than(self, share: float, training: CaseBase) -> Choice:
        shortlist, advice = self.shortlist(training)
        least = share * len(training)
        larger = [each for each in shortlist if (each.planned_size(training) or 0) >= least]
        if not larger:
            return replace(self.choose(training), preferences=[self.options.baseline])
        return self.among(larger, training, advice)

    def _method_for(self, training: CaseBase, delivered: Candidate) -> Candidate:
        """Where the shortlist differs only in size, there is nothing left for trials to choose."""
        shortlist, _ = self.shortlist(training)
        if {each.method for each in shortlist} == {delivered.method}:
            return delivered
        return self.trials.first_that_works(self.choose(training).preferences, training).candidate

    def _with_windows(self, shortlist: list[Candidate]) -> list[Candidate]:
        edits = [each for each in shortlist if each.editor != NO_EDITING]
        if self.scheme.cases.times is None or not (edits and self.scheme.has_trials):
            return shortlist
        sized = [each for each in edits if each.offers_sizes and not each.starts_from_all]
        first = (sized or edits)[0]
        first = (
            first.method if self.options.editors is None and self.options.keep is None else first
        )
        return [*shortlist, *(replace(first, recent=share) for share in _WINDOWS)]

    @property
    def _expects_repeats(self) -> bool:
        """Whether trials should count queries that repeat a case. They would bias a threshold."""
        is_usual = self.scheme.cases.solutions.are_scalar and self.options.decline_rule is None
        return self.objective.avoids_harm and is_usual and bool(self.copies) and not self.has_groups

    def _try(
        self, shortlist: list[Candidate], training: CaseBase, advice: Advice | None
    ) -> pd.DataFrame:
        splits = self.scheme.splitter.for_trials(training) if self.scheme.has_trials else []
        if not splits:
            return pd.DataFrame([], as_index([]), [*FIGURES, "score"], dtype=float)
        if self._expects_repeats:
            splits = [with_repeats(split, training) for split in splits]
        # A choice on fewer cases stands for the real one, so it gets that one's margins.
        results = self.trials.results(
            splits, len(self.scheme.splitter.for_choice()) / len(training)
        )
        prior = advice if self.selector.knows_the_reasoner else None
        tables = []

        def try_some(candidates: list[Candidate]) -> float:
            self.trials.add(candidates, results)
            tables.append(table := self._judged(results, prior))
            if len(table) and not any(map(results.can_show_harm, table.index)):
                return 0
            return 1 - np.max(table["deleted"][table["score"].notna()].to_numpy(), initial=0) / 100

        long_shots = self.selector.long_shots(advice) if advice else []
        try_in_rounds(try_some, shortlist, long_shots, training, self.options)
        return tables[-1]

    def _judged(self, results: TrialResults, prior: Advice | None) -> pd.DataFrame:
        table = results.table()
        if self.options.tune:
            table["expected"] = expected_accuracy(table, results.covariance(), prior)
        elif self.objective.keeps_limits and is_thin(len(results.held_out), results.worth):
            table = table.join(posterior(table, results.covariance(), prior))
        return self.objective.judged(table, results)

    def _in_order(
        self, shortlist: list[Candidate], trials: pd.DataFrame, advice: Advice | None
    ) -> list[Candidate]:
        working = [each for each in shortlist if each not in self.trials.failures]
        if not trials.empty:
            preferences = self.objective.order(trials, advice.best_on_average if advice else None)
        else:  # Retrieval alone may choose if it was asked to, but not for want of cases.
            is_unproven = self.objective.keeps_limits and self.scheme.has_trials
            preferences = [] if is_unproven else working
        if self.objective.keeps_limits and working:
            return [*preferences, self.options.baseline]  # Keeping everything does no harm.
        return preferences


def _share_kept(choice: Choice) -> float:
    """Return the share of the cases that the winner kept in its trials."""
    winner = choice.preferences[:1]
    return 1 - float(choice.trials["deleted"].reindex(as_index(winner)).sum()) / 100
