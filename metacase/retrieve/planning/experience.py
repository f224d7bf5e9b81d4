"""How the known workflows did on the data sets most like a new one."""

from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints
from metacase.retrieve.retrieval import Retriever

NEIGHBOURS = 5


class Experience:
    """Past runs, as one row for each data set.

    ``features`` and ``performance`` have one row for each meta-case, and ``datasets`` names its
    data set. Performance is NaN where a workflow was not run. It is kept as ``mean_ranks``: ranks
    within the meta-case, scaled into (0, 1], so that easy and hard data sets weigh the same.
    """

    def __init__(self, features: Floats, performance: Floats, datasets: Array) -> None:
        groups = pd.factorize(np.asarray(datasets))[0]
        ranks = pd.DataFrame(performance).rank(axis=1, pct=True)
        self.mean_ranks: Floats = ranks.groupby(groups).mean().to_numpy()
        self._retriever = Retriever(pd.DataFrame(features).groupby(groups).median().to_numpy())

    def values(self, query: Floats, learned: bool = False) -> Floats:
        """Return each workflow's mean standing on the five most similar data sets that ran it."""
        mean_ranks = self.mean_ranks[self.most_similar(query, learned)]
        ran = ~np.isnan(mean_ranks)
        return np.mean(mean_ranks, axis=0, where=ran & (ran.cumsum(axis=0) <= NEIGHBOURS))

    def most_similar(self, query: Floats, learned: bool = False) -> Ints:
        """Return all the data sets, nearest first, by plain retrieval or the learned similarity."""
        distances = self._retriever.distances(query)[0]
        if not learned:
            return np.argsort(distances, kind="stable")
        similarities = self._embedded @ _standardised(self._retriever.scale(query))[0]
        return np.lexsort((distances, -similarities.round(9)))

    @cached_property
    def _embedded(self) -> Floats:
        X = _standardised(self._retriever.scaled)
        agreement = pd.DataFrame(self.mean_ranks.T).corr(method="spearman").fillna(0).to_numpy()
        U = learn_projection(X, agreement, penalty=len(X))
        return X @ U @ U.T


def _standardised(quantiles: Floats) -> Floats:
    """Quantiles are uniform, with mean 1/2 and variance 1/12. A missing one becomes the mean."""
    return np.nan_to_num((quantiles - 0.5) * np.sqrt(12))


def learn_projection(X: Floats, S: Floats, penalty: float) -> Floats:
    """Return the U that minimises ``|S - X U U' X'|² + penalty |U|²`` (Nguyen's thesis, 5.4.1).

    With X = P diag(d) Q' and V = diag(d) Q' U, this is the V V' nearest to
    ``P' S P - penalty / (2 d²)``, which is that matrix without its negative eigenvalues.
    """
    P, d, Qt = np.linalg.svd(X, full_matrices=False)
    real = d > 1e-6
    P, d, Qt = P[:, real], d[real], Qt[real]
    sizes, directions = np.linalg.eigh(P.T @ S @ P - np.diag(penalty / (2 * d**2)))
    return (Qt.T / d) @ directions * np.sqrt(np.maximum(sizes, 0))
