"""The usual selector, which predicts each candidate's outcome from similar meta-cases."""

from functools import cached_property

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.evaluation.splitting import MOST_TO_CROSS_VALIDATE
from metacase.candidates import Candidate
from metacase.retrieve.advice import SHORTLIST, Advice
from metacase.retrieve.features import (
    FOR_THE_FORECAST,
    RETRIEVAL_MEASURES,
    cheap_measures,
    is_landmark,
)
from metacase.retrieve.forecast import forecast
from metacase.retrieve.prediction import Neighbours
from metacase.retrieve.selector import Selector, best_first
from metacase.retrieve.wrapper import NEIGHBOURS, NeighbourMean

_ALWAYS_TRIED = 0.5  # A share of the cases kept.
_LONG_SHOT = 1 / 8  # The chance of a candidate that was harmless on two of the nearest meta-cases.


class OutcomeSelector(Selector):
    """Retrieves by the features that the talk's wrapper picks, and adapts by the landmarks too."""

    def rank(self, cases: CaseBase) -> Advice:
        measures = [name for name in self.picked if not is_landmark(name)]
        features = self.measure(cases, [*RETRIEVAL_MEASURES[cases.task], *measures])
        neighbours = self.neighbours(features, self.picked)
        predicted, residuals = self.predict(neighbours, self.pool, features.get("accuracy"))
        scores = self.options.objective.promise(predicted, self._usual)
        return Advice(
            predicted=best_first(predicted, scores),
            residuals=residuals,
            weights=neighbours.weights,
            best_on_average=self._usual,
            features=features,
            distances=neighbours.distances,
            compared=self.picked,
            forecast=forecast(self.harmless_edits, neighbours.distances)
            if self._forecasts
            else None,
            gain_from_tuning=self._gain_from_tuning(neighbours, cases),
        )

    def shortlist(self, advice: Advice, cases: CaseBase) -> list[Candidate]:
        """A classic editor seldom wins, so in a large case base it must rank high to be tried."""
        shortlist = super().shortlist(advice, cases)
        if not self._steers_trials or len(cases) <= MOST_TO_CROSS_VALIDATE:
            return shortlist
        _, untried = advice.by_history()
        wanted = [*advice.candidates[:SHORTLIST], *untried]
        return [each for each in shortlist if each in wanted or not each.is_classic]

    def long_shots(self, advice: Advice) -> list[Candidate]:
        if not self._steers_trials:
            return []
        unlikely = advice.predicted.index[advice.predicted["chance"] < _LONG_SHOT]
        return [each for each in unlikely if (each.keep or 1) < _ALWAYS_TRIED]

    @property
    def _steers_trials(self) -> bool:
        """Whether the run is as the meta-cases' were, and the user has left the trials to us."""
        is_unasked = self.options.editors is None and self.options.tries is None
        return self._forecasts and self.knows_the_reasoner and is_unasked

    @property
    def _forecasts(self) -> bool:
        """Whether the run's question is how far the case base can shrink."""
        return self.options.objective.keeps_limits and not self.options.tune

    @cached_property
    def picked(self) -> list[str]:
        """The features, among all that the meta-cases have, that best predict their outcomes."""
        task = self.meta.cases[0].task
        known, measures = self.meta.features, cheap_measures(task)
        offered = [name for name in known.columns if is_landmark(name) or name in measures]
        # Splits of one case base share its features, and their mean has less noise.
        same = [self.meta.datasets, [case.cases for case in self.meta.cases]]
        features = known[offered].groupby(same).median()
        if len(features) < 2 * NEIGHBOURS:  # Too few to pick by.
            return offered
        if self._forecasts:
            past, given = self.harmless_edits[["deletable"]], FOR_THE_FORECAST[task]
        else:
            past, given = self.past_scores(self.pool), ()
        scores = past.groupby(same).mean().to_numpy()
        families = pd.Series(self.meta.families).groupby(same).first().to_numpy()
        return NeighbourMean(features, scores, families, given).features

    @cached_property
    def _usual(self) -> Candidate | None:
        # What suits our own k-NN may not suit a user's estimator.
        return self.best_on_average(self.pool) if self.options.baseline.reasoner.is_knn else None

    def _gain_from_tuning(self, neighbours: Neighbours, cases: CaseBase) -> float:
        tuned = [
            each
            for each in self.meta.candidates
            if each.similarity and each.similarity.suits(cases)
        ]
        if self.options.tune or not self.options.baseline.reasoner.is_knn or not tuned:
            return np.nan
        return float(-self.predict(neighbours, tuned, None)[0]["loss"].min())
