"""Which selector a run gets, and those that rank by the talk's vote and by planning."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.errors import Caution, InputError
from complexity import DEFAULTS
from metacase.base.store import resolve, resolve_for_tuning, suited_to
from metacase.candidates import Candidate, candidates_of
from metacase.options import TALK, Options
from metacase.retrieve.advice import Advice
from metacase.retrieve.features import RETRIEVAL_MEASURES
from metacase.retrieve.outcomes import OutcomeSelector
from metacase.retrieve.pool import pool_for
from metacase.retrieve.selector import Selector, best_first, with_winners
from metacase.retrieve.trials_only import TrialsOnly
from metacase.retrieve.tuning import TuningSelector
from metacase.retrieve.voting import VOTERS, NeighbourVote
from metacase.tuning import usual_rule

_NONE_OF_ITS_KIND = (
    "The meta-case base holds only outcomes for other class weights or another estimator, so the "
    "shipped one was used."
)
_PLANS = 10
_TIE_BREAK = 1e-6  # The nearest voter's extra weight. It halves with each place.


def selector_for(cases: CaseBase, options: Options) -> Selector:
    """Return the selector that the options name, over the pool that they allow."""
    kind: type[Selector]
    if not cases.solutions.are_scalar:
        return TrialsOnly(cases, options)
    if options.tune:
        meta = resolve_for_tuning(options.meta, cases.task, with_editors=options.plan)
        kind = TunedPlanSelector if options.plan else TuningSelector
    else:
        meta = resolve(options.meta, cases.task)
        unplanned = VoteSelector if options.selector == TALK else OutcomeSelector
        kind = PlanSelector if options.plan else unplanned
    if options.meta is not None and not (meta := suited_to(options, meta)):
        warnings.warn(_NONE_OF_ITS_KIND, Caution, stacklevel=2)
        return selector_for(cases, replace(options, meta=None))
    return kind(meta, pool_for(cases, options, meta), options)


class VoteSelector(Selector):
    """The method of Bridge's talk: the three nearest meta-cases vote for their winners."""

    def rank(self, cases: CaseBase) -> Advice:
        measures = DEFAULTS[cases.task]
        features = self.measure(cases, measures)
        query = {name: features.get(name, np.nan) for name in measures}
        neighbours = self.neighbours(query)
        predicted, residuals = self.predict(neighbours, self.pool, features.get("accuracy"))
        point = np.array(list(query.values()))
        votes = np.where(self._scores.notna().any(), 0.0, np.nan)
        for place, voter in enumerate(self._vote.voters(point)):
            votes[self._winners[voter]] += 1 + _TIE_BREAK / 2**place
        distances = np.full(len(self.meta), np.inf)
        distances[self._ran] = self._vote.distances(point)
        return Advice(
            predicted=best_first(predicted, pd.Series(votes, predicted.index)),
            residuals=residuals,
            weights=neighbours.weights,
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
        features = self.measure(cases, RETRIEVAL_MEASURES[cases.task])
        keep = None if self.options.keep is None else self.pool[0].keep
        template = replace(self.options.baseline, keep=keep)
        known = self.meta.features.reindex(columns=list(features))
        plans, candidates = self._plan(cases, known, pd.Series(features, dtype=float), template)
        neighbours = self.neighbours(features)
        predicted, residuals = self.predict(neighbours, candidates, features.get("accuracy"))
        plans = plans.set_axis(predicted.index)
        predicted = predicted.assign(observed=plans["observed"], patterns=plans["patterns"])
        return Advice(
            predicted=best_first(predicted, plans["score"]),
            residuals=residuals,
            weights=neighbours.weights,
            features=features,
            distances=neighbours.distances,
        )

    def _plan(
        self, cases: CaseBase, known: pd.DataFrame, query: pd.Series, template: Candidate
    ) -> tuple[pd.DataFrame, list[Candidate]]:
        from metacase.retrieve.planning import plan_maintenance

        baseline = self.options.baseline
        past = dict.fromkeys(replace(baseline, editor=each.editor) for each in self.meta.candidates)
        scores = self.past_scores(list(past)).rename(columns=lambda candidate: candidate.editor)
        plans = plan_maintenance(
            known, query, scores, self.meta.datasets, task=cases.task, k=template.k, count=_PLANS
        )
        return plans, candidates_of(plans["editor"], cases.task, template)


class TunedPlanSelector(PlanSelector):
    """Composes workflows that begin with the steps of a similarity."""

    def _plan(
        self, cases: CaseBase, known: pd.DataFrame, query: pd.Series, template: Candidate
    ) -> tuple[pd.DataFrame, list[Candidate]]:
        from metacase.retrieve.planning.similarities import plan_tuning

        reasoner = replace(template.reasoner, threshold=None)
        past = [each for each in self.meta.candidates if each.reasoner == reasoner]
        scores, datasets = self.past_scores(past), self.meta.datasets
        plans = plan_tuning(known, query, scores, datasets, cases=cases, count=_PLANS)
        ruled = usual_rule(template, cases.task)
        return plans, [
            replace(ruled, editor=editor, similarity=similarity)
            for editor, similarity in zip(plans["editor"], plans["similarity"], strict=True)
        ]
