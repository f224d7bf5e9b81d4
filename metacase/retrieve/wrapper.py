"""The talk's wrapper, for a k-NN that averages outcomes in place of a vote. Tables only."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats
from metacase.retrieve.retrieval import Retriever
from metacase.retrieve.voting import best_first_search

NEIGHBOURS = 15
_COMPONENTS = 4  # Outcomes go together, so a few combinations of them stand for all.
_MOST_JUDGES = 200
_PRICE = 0.05  # The share of the variance that a feature must explain, to join the given ones.


class NeighbourMean:
    """Predicts each choice's outcome by its mean on the 15 nearest meta-cases.

    Distance is Euclidean over the ranks of the features that the wrapper picked. A subset of
    features is worth how well it predicts each meta-case's outcomes from other families alone.
    The ``given`` features always count, and the wrapper then picks those that add to them.
    """

    def __init__(
        self, features: pd.DataFrame, outcomes: Floats, families: Array, given: Sequence[str] = ()
    ) -> None:
        self._retriever, self._outcomes = Retriever(features.to_numpy(float)), outcomes
        self._scaled = np.nan_to_num(self._retriever.scaled, nan=0.5).astype(np.float32)
        judges = slice(None, None, -(-len(outcomes) // _MOST_JUDGES))
        groups, wanted = pd.factorize(families)[0], _leading_components(outcomes)
        differences = [(each[judges, None] - each) ** 2 for each in self._scaled.T]
        # The slight slope settles ties, which argpartition would leave to the platform.
        slope = np.linspace(0, 1e-5, len(groups))
        apart = np.where(groups[judges, None] == groups, 1e3, slope).astype(np.float32)
        count = max(min(NEIGHBOURS, len(groups) - np.bincount(groups).max()), 1)

        def merit(subset: frozenset[int]) -> float:
            distances = sum((differences[feature] for feature in sorted(subset)), apart)
            reach = np.partition(distances, count - 1, axis=1)[:, count - 1, None]
            is_near = (distances <= reach).astype(np.float32)
            means = is_near @ wanted / is_near.sum(axis=1, keepdims=True)
            error = round(float(np.mean((means - wanted[judges]) ** 2)), 4)
            return -error - (_PRICE * len(subset) if len(given) else 0)

        start = frozenset(np.flatnonzero(features.columns.isin(given)).tolist())
        self._chosen = sorted(best_first_search(features.shape[1], merit, start))
        self.features: list[str] = list(features.columns[self._chosen])

    def predict(self, query: Floats) -> Floats:
        """Return the outcomes to expect, from a row of all the features."""
        apart = np.nan_to_num(self._retriever.scale(query), nan=0.5) - self._scaled
        nearest = np.argsort(np.sum(apart[:, self._chosen] ** 2, axis=1), kind="stable")
        return self._outcomes[nearest[:NEIGHBOURS]].mean(axis=0)


def _leading_components(outcomes: Floats) -> np.ndarray:
    """Return what tells the choices apart, on a scale of 1. A choice that was not run is usual."""
    table = pd.DataFrame(outcomes)
    table = table.sub(table.mean(axis=1), axis=0) if table.shape[1] > 1 else table
    centred = (table - table.mean()).fillna(0).to_numpy()
    directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    components = directions[:, :_COMPONENTS] * sizes[:_COMPONENTS]
    return (components / (components.std() or 1)).astype(np.float32)
