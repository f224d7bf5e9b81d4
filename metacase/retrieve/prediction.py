"""Predicting outcomes from those of similar meta-cases. This knows only tables of numbers."""

from collections import defaultdict
from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Mask
from cbr.similarity.scaling import as_divisors, deviations, highest, lowest
from metacase.retrieve.retrieval import Retriever

_REACH = 0.35  # The share of the meta-cases that count as near.
_FAR_WEIGHT = 0.05
_CAUTION = 1.0  # The ridge penalty, in data sets' worth of evidence that features do not matter.


class Prediction(NamedTuple):
    """For each column of outcomes."""

    means: Floats
    spreads: Floats  # How far outcomes stray from the prediction.
    residuals: Floats  # By meta-case too. 0 where it was not run.


class Neighbours:
    """The meta-cases as seen from one query.

    An outcome is predicted by its mean among the nearest, adapted to the query by a weighted
    ridge regression on the features. With thin evidence that is the mean over all the meta-cases,
    so the advice falls back to the editor that is best on average.
    """

    def __init__(
        self, features: Floats, query: Floats, datasets: Array, compared: Mask | None = None
    ) -> None:
        """Distance is by the ``compared`` features, or by all."""
        which = slice(None) if compared is None or not compared.any() else compared
        self._retriever = Retriever(features[:, which])
        self.distances = self._retriever.distances(query[which])[0]
        width = max(float(np.quantile(self.distances, _REACH)), 1e-9)
        groups = pd.factorize(datasets)[0]
        nearness = np.exp(-((self.distances / width) ** 2)) + _FAR_WEIGHT
        self._weights = nearness / np.bincount(groups)[groups]  # Splits are not new evidence.
        finite = np.where(np.isfinite(features), features, np.nan)
        within = np.clip(query, lowest(finite), highest(finite))
        self._offsets = np.nan_to_num((finite - within) / as_divisors(deviations(finite)))

    @property
    def weights(self) -> Floats:
        """How much each meta-case counts. They sum to 1."""
        return self._weights / self._weights.sum()

    def unadapted(self) -> "Neighbours":
        """Return the same neighbours, predicting by their weighted mean alone."""
        plain = copy(self)
        plain._offsets = self._offsets[:, :0]
        return plain

    def predict(self, outcomes: Floats) -> Prediction:
        """Predict each column. NaN is not run."""
        residuals = np.zeros(outcomes.shape)
        means, spreads = np.full((2, outcomes.shape[1]), np.nan)
        alike = defaultdict(list)  # Columns that were run on the same meta-cases share one fit.
        for column, is_absent in enumerate(np.isnan(outcomes).T):
            if not is_absent.all():
                alike[is_absent.tobytes()].append(column)
        for columns in map(np.array, alike.values()):
            ran = ~np.isnan(outcomes[:, columns[0]])
            weights = self._weights[ran]
            known = outcomes[ran][:, columns]
            X = np.column_stack([np.ones(len(known)), self._offsets[ran]])
            penalty = np.diag([0] + [_CAUTION] * (X.shape[1] - 1))
            fit = np.linalg.solve((X.T * weights) @ X + penalty, (X.T * weights) @ known)
            means[columns] = fit[0]
            residuals[np.ix_(ran, columns)] = errors = known - X @ fit
            variances = np.average(errors**2, axis=0, weights=weights)
            # A few data sets fit too well to say how wrong the prediction can be.
            spreads[columns] = np.sqrt(variances + 10 / weights.sum() ** 2)
        return Prediction(means, spreads, residuals)

    def chances(self, events: Floats, count: int) -> Floats:
        """Return how often each column is 1 among the nearest. NaN is not run.

        Its rate over all the meta-cases counts as one more neighbour.
        """
        nearest = events[np.argsort(self.distances, kind="stable")[:count]]
        usual = (np.nansum(events, axis=0) + 1) / (np.sum(~np.isnan(events), axis=0) + 2)
        chances = (np.nansum(nearest, axis=0) + usual) / (np.sum(~np.isnan(nearest), axis=0) + 1)
        return np.where(np.isnan(events).all(axis=0), np.nan, chances)

    def is_unlike_all(self, families: Array) -> bool:
        """Say whether the query is farther from all meta-cases than 99% are from other families."""
        scaled = np.nan_to_num(self._retriever.scaled, nan=0.5)
        groups = pd.factorize(families)[0]
        if groups.max() == 0:
            return False
        step = max(1, len(scaled) // 100)
        nearest = [
            np.abs(scaled[groups != group] - row).mean(axis=1).min()
            for row, group in zip(scaled[::step], groups[::step], strict=True)
        ]
        return bool(self.distances.min() > np.quantile(nearest, 0.99))
