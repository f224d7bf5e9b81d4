"""Three ways to rank candidates: by predicted outcomes, by the talk's vote, and by planning."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.casebase import CaseBase
from cbr.errors import InputError
from complexity import DEFAULTS
from metacase.candidates import candidates_of
from metacase.options import TALK, Options
from metacase.retain.store import resolve
from metacase.retrieve.advice import Advice
from metacase.retrieve.pool import pool_for
from metacase.retrieve.selector import Selector, best_first, with_winners
from metacase.retrieve.voting import VOTERS, NeighbourVote

_PLANS = 10
_TIE_BREAK = 1e-6  # The nearest voter's extra weight. It halves with each place.


def selector_for(cases: CaseBase, options: Options) -> Selector:
    """Return the selector that the options name, over the pool that they allow."""
    meta = resolve(options.meta, cases.task)
    kind: type[Selector] = OutcomeSelector
    if options.plan:
        kind = PlanSelector
    elif options.selector == TALK:
        kind = VoteSelector
    return kind(meta, pool_for(cases, options, meta), options)


class OutcomeSelector(Selector):
    """Predicts each candidate's deletion and loss from similar meta-cases."""

    def rank(self, cases: CaseBase) -> Advice:
        features = self.measure(cases)
        near = self.neighbours(features)
        predicted = self.predict(near, self.pool, features.get("accuracy"))
        best_on_average = self.best_on_average(self.pool)
        scores = self.options.objective.promise(predicted, best_on_average)
        return Advice(
            predicted=best_first(predicted, scores),
            best_on_average=best_on_average,
            features=features,
            distances=near.distances,
        )


class VoteSelector(Selector):
    """The method of Bridge's talk: the three nearest meta-cases vote for their winners."""

    def rank(self, cases: CaseBase) -> Advice:
        measures = DEFAULTS[cases.task]
        features = self.measure(cases, measures)
        query = {name: features.get(name, np.nan) for name in measures}
        predicted = self.predict(self.neighbours(query), self.pool, features.get("accuracy"))
        point = np.array(list(query.values()))
        votes = np.where(self._scores.notna().any(), 0.0, np.nan)
        for place, voter in enumerate(self._vote.voters(point)):
            votes[self._winners[voter]] += 1 + _TIE_BREAK / 2**place
        distances = np.full(len(self.meta), np.inf)
        distances[self._ran] = self._vote.distances(point)
        return Advice(
            predicted=best_first(predicted, pd.Series(votes, predicted.index)),
            best_on_average=self.best_on_average(self.pool),
            features=features,
            distances=distances,
        )

    def most_similar(self, advice: Advice) -> pd.DataFrame:
        """Return the meta-cases that voted."""
        return with_winners(self.by_distance(advice.distances).head(VOTERS), self._scores)

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return self.past_scores(self.pool)

    @cached_property
    def _ran(self) -> np.ndarray:
        ran = self._scores.notna().any(axis=1).to_numpy()
        if not ran.any():
            raise InputError("The meta-case base knows none of these editors. Run `metacbr learn`.")
        return ran

    @cached_property
    def _winners(self) -> np.ndarray:
        return np.nanargmax(self._scores[self._ran].to_numpy(), axis=1)

    @cached_property
    def _vote(self) -> NeighbourVote:
        features = self.meta.features.reindex(columns=DEFAULTS[self.meta.cases[0].task])
        return NeighbourVote(features[self._ran], self._winners, self.meta.families[self._ran])


class PlanSelector(Selector):
    """Composes workflows, run before or not, from what the known ones are made of."""

    @property
    def has_a_choice(self) -> bool:
        return True

    def rank(self, cases: CaseBase) -> Advice:
        from metacase.retrieve.planning import plan_maintenance

        features, template = self.measure(cases), self.pool[0]
        unsized = replace(template.unedited, keep=None)
        known = dict.fromkeys(replace(unsized, editor=each.editor) for each in self.meta.candidates)
        plans = plan_maintenance(
            self.meta.features.reindex(columns=list(features)),
            pd.Series(features, dtype=float),
            self.past_scores(list(known)).rename(columns=lambda candidate: candidate.editor),
            self.meta.datasets,
            task=cases.task,
            k=self.options.k,
            count=_PLANS,
        )
        sized = replace(template, keep=None if self.options.keep is None else template.keep)
        candidates = candidates_of(plans["editor"], cases.task, sized)
        near = self.neighbours(features)
        predicted = self.predict(near, candidates, features.get("accuracy"))
        plans = plans.set_axis(predicted.index)
        predicted = predicted.assign(observed=plans["observed"], patterns=plans["patterns"])
        return Advice(
            predicted=best_first(predicted, plans["score"]),
            features=features,
            distances=near.distances,
        )
