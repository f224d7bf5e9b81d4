"""What a selector says about one case base."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask
from metacase.candidates import Candidate
from metacase.retrieve.forecast import Deletable, Forecast

SHORTLIST = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Advice:
    """Candidates in order of promise, and the retrieval behind the order."""

    # By candidate, best first: score, deleted, accuracy, loss, spread and whether any outcome was
    # observed. One with no history comes last, with no figures.
    predicted: pd.DataFrame
    # By meta-case and candidate: how far the loss strayed from its prediction. 0 if it was not run.
    residuals: pd.DataFrame
    weights: Floats  # How much each meta-case counts here. They sum to 1.
    best_on_average: Candidate | None = None
    features: dict[str, float] = field(default_factory=dict)
    distances: Floats | None = None  # To each meta-case; None if none was consulted.
    compared: Sequence[str] = ()  # The features that those distances are by, unless by all.
    forecast: Forecast | None = None
    gain_from_tuning: float = np.nan

    @property
    def candidates(self) -> list[Candidate]:
        """All that were ranked, best first."""
        return list(self.predicted.index)

    def among(self, allowed: Collection[Candidate]) -> "Advice":
        """Return the advice on some of the candidates."""
        return replace(self, predicted=self.predicted[self.predicted.index.isin(allowed)])

    def knows(self, candidates: pd.Index) -> Mask:
        """Say which of some candidates have a predicted loss that rests on their own outcomes."""
        predicted = self.predicted.reindex(candidates)
        return (predicted["observed"].eq(True) & predicted["loss"].notna()).to_numpy()

    def covariance(self, candidates: pd.Index) -> Floats:
        """Return how the losses of some candidates stray together from their predictions."""
        residuals = self.residuals.reindex(columns=candidates, fill_value=0.0).to_numpy()
        products = (residuals.T * self.weights) @ residuals
        norms = np.sqrt(np.diag(products)) + 1e-12
        correlations = products / np.outer(norms, norms)
        np.fill_diagonal(correlations, 1)
        spreads = self.predicted["spread"].reindex(candidates).to_numpy()
        return correlations * np.outer(spreads, spreads)

    def shortlist(self, length: int) -> list[Candidate]:
        """Return the best-ranked candidates, and every one that has no history."""
        ranked, untried = self.by_history()
        best, rest = ranked[:length], ranked[length:]
        if len(best) > 1 and self.best_on_average in rest:
            best[-1] = self.best_on_average  # The safe choice always gets a trial.
        return best + untried

    def shortlist_of_sizes(self) -> list[Candidate]:
        """Return a shortlist for a choice that is mostly a matter of size.

        It has every size of the editors that offer many, since those come from one search.
        """
        ranked, untried = self.by_history()
        passed_over = [each for each in ranked if not each.offers_sizes][SHORTLIST - 1 :]
        return [each for each in ranked if each not in passed_over] + untried

    def by_history(self) -> tuple[list[Candidate], list[Candidate]]:
        """Return the candidates that have a score, best first, and those that have none."""
        has_history = self.predicted["score"].notna()
        return list(self.predicted.index[has_history]), list(self.predicted.index[~has_history])


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Recommendation:
    """Editors in order of promise, and the meta-cases behind the order.

    Attributes
    ----------
    deletable, likely_editor
        The percentage of the cases that can go without harm, as ``(expected, low, high)`` with an
        80% range, and the editor that is likely to do it.
    ranking
        By editor, best first: ``score``, the predicted ``deleted``, ``accuracy`` and ``loss``, the
        ``chance`` that it is harmless, the expected ``seconds`` on this computer, and whether any
        outcome was ever ``observed``. A plan has ``patterns`` too. An editor with no history comes
        last, with no figures.
    similar, compared_by
        The nearest data sets: ``dataset``, ``distance``, its ``cases``, the percentage that was
        ``deletable``, and the ``best`` editor there. And in what respects they are similar.
    features
        What was measured of the case base. Its ``accuracy`` is that with every case, as a share.
    warnings
        Reasons to doubt the advice.
    """

    deletable: Deletable | None
    likely_editor: str | None
    ranking: pd.DataFrame
    similar: pd.DataFrame
    compared_by: list[str]
    features: dict[str, float]
    warnings: tuple[str, ...]

    @property
    def best(self) -> str:
        """The name of the most promising editor."""
        return str(self.ranking["editor"].iloc[0])

    def __repr__(self) -> str:
        return f"<Recommendation: {', '.join(self.ranking['editor'][:3])}>"
