"""Finding the meta-cases most like a new problem. This knows only tables of numbers."""

from typing import Literal

import numpy as np

from cbr.arrays import Floats, Ints


class Retriever:
    """Compares problems by the mean absolute difference of their scaled features.

    ``"range"`` divides each feature by its range among the meta-cases. ``"rank"`` replaces it by
    its quantile among them, which long tails and infinities do not upset. A feature that either
    side lacks is left out.
    """

    def __init__(self, features: Floats, scaling: Literal["range", "rank"] = "rank") -> None:
        self._scaling = scaling
        self._sorted = [np.sort(column[~np.isnan(column)]) for column in np.transpose(features)]
        self.scaled = self.scale(features)

    def scale(self, features: Floats) -> Floats:
        """Return rows of features on the common scale."""
        rows = np.atleast_2d(np.asarray(features, dtype=np.float64))
        scaled = np.full(rows.shape, np.nan)
        for at, (column, known) in enumerate(zip(rows.T, self._sorted, strict=True)):
            finite = known[np.isfinite(known)]
            if len(finite) == 0:
                continue
            if self._scaling == "rank":
                ranks = np.searchsorted(known, column) + np.searchsorted(known, column, "right")
                scaled[:, at] = np.where(np.isnan(column), np.nan, ranks / (2 * len(known)))
            else:
                column = np.nan_to_num(column, nan=np.nan, posinf=finite[-1], neginf=finite[0])
                scaled[:, at] = (column - finite[0]) / ((finite[-1] - finite[0]) or np.inf)
        return scaled

    def distances(self, queries: Floats) -> Floats:
        """Return the distance from each row of features to each meta-case; 1 if none is shared."""
        differences = np.abs(self.scale(queries)[:, None] - self.scaled)
        shared = (~np.isnan(differences)).sum(axis=2)
        return np.where(shared > 0, np.nansum(differences, axis=2) / np.maximum(shared, 1), 1.0)

    def nearest(self, query: Floats, count: int) -> tuple[Ints, Floats]:
        """Return the positions of the nearest meta-cases, nearest first, and their distances."""
        distances = self.distances(query)[0]
        order = np.argsort(distances, kind="stable")[:count]
        return order, distances[order]
