"""What the three selectors share: they rank a pool of candidates from a meta-case base."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.casebase import CaseBase
from maintenance.scoring import harmonic_mean
from metacase.candidates import Candidate
from metacase.options import Options
from metacase.retain.metacases import MetaCaseBase
from metacase.retrieve.advice import Advice, Recommendation
from metacase.retrieve.features import RETRIEVAL_MEASURES, features_of, sample_of
from metacase.retrieve.prediction import Neighbours

_SIMILAR_SHOWN = 5
_MUCH_WIDER = 10  # With this many times the attributes of any meta-case, a case base is unlike all.


class Selector(ABC):
    """Ranks the ``pool`` for any case base. Only tables of figures pass between the two."""

    def __init__(self, meta: MetaCaseBase, pool: list[Candidate], options: Options) -> None:
        self.meta, self.pool, self.options = meta, pool, options

    @abstractmethod
    def rank(self, cases: CaseBase) -> Advice:
        """Return the candidates in order of promise."""

    @property
    def has_a_choice(self) -> bool:
        """Whether there is more than one candidate."""
        return len(self.pool) > 1

    def recommendation(self, cases: CaseBase, advice: Advice) -> Recommendation:
        """Return the advice as users read it."""
        ranking = advice.predicted.drop(columns="spread").rename(index=str)
        ranking.insert(list(ranking.columns).index("observed"), "seconds", np.nan)
        return Recommendation(
            ranking=ranking.reset_index(names="editor"),
            similar=self.most_similar(advice),
            features=advice.features,
            warnings=tuple(self._doubts(cases, advice)),
        )

    def measure(self, cases: CaseBase, measures: Sequence[str] | None = None) -> dict[str, float]:
        """Return the landmarks of a sample of the cases, and some complexity measures."""
        seed, measures = self.options.random_state, measures or RETRIEVAL_MEASURES[cases.task]
        return features_of(sample_of(cases, seed), self.options.k, seed, measures)

    def neighbours(self, features: dict[str, float]) -> Neighbours:
        """Return the meta-cases as seen from a case base with these features."""
        features = features or {"accuracy": np.nan}  # One case has none.
        known = self.meta.features.reindex(columns=list(features)).to_numpy()
        return Neighbours(known, np.array(list(features.values())), self.meta.datasets)

    def predict(
        self, near: Neighbours, candidates: list[Candidate], accuracy: float | None
    ) -> pd.DataFrame:
        """Predict each candidate's loss against no editing, which varies less than its accuracy.

        ``accuracy`` is the case base's own, as a share, if it is known.
        """
        accuracies = self.meta.history(candidates, self.options.objective.figure)
        loss, spread = near.predict(-accuracies.sub(self._unedited, axis=0).to_numpy())
        deleted, _ = near.predict(self.meta.history(candidates, "deleted").to_numpy())
        if accuracy is None or self.options.balanced:
            before = near.predict(self._unedited.to_numpy()[:, None])[0][0]
        else:
            before = 100 * accuracy
        figures = {
            "deleted": deleted.clip(0, 100),
            "accuracy": (before - loss).clip(0, 100),
            "loss": loss,
            "spread": spread,
            "observed": ~np.isnan(deleted),
        }
        return pd.DataFrame(figures, index=accuracies.columns)

    def past_scores(self, candidates: list[Candidate]) -> pd.DataFrame:
        """Return how well each candidate met the objective on each meta-case."""
        objective = self.options.objective
        deleted = self.meta.history(candidates, "deleted")
        accuracy = self.meta.history(candidates, objective.figure)
        if objective.keep is not None:
            return accuracy
        if objective.max_loss is not None:
            excess = -accuracy.sub(self._unedited, axis=0) - objective.max_loss
            return deleted.where(excess <= 0, -excess)
        return harmonic_mean(deleted, accuracy)

    def best_on_average(self, candidates: list[Candidate]) -> Candidate | None:
        """Return the candidate with the best harmonic mean over all the meta-cases."""
        deleted = self.meta.history(candidates, "deleted")
        accuracy = self.meta.history(candidates, self.options.objective.figure)
        means = harmonic_mean(deleted, accuracy).mean().to_numpy()
        return None if np.isnan(means).all() else candidates[int(np.nanargmax(means))]

    def most_similar(self, advice: Advice) -> pd.DataFrame:
        """Return the nearest data sets, and the candidate that did best on each."""
        scores = self.past_scores(self.pool).groupby(self.meta.datasets).transform("mean")
        nearest = self.by_distance(advice.distances).drop_duplicates("dataset")
        return with_winners(nearest.head(_SIMILAR_SHOWN), scores)

    def by_distance(self, distances: Floats | None) -> pd.DataFrame:
        """Return each meta-case's ``dataset`` and ``distance``, nearest first."""
        table = pd.DataFrame({"dataset": self.meta.datasets, "distance": distances})
        return table.sort_values("distance", kind="stable")

    @cached_property
    def _unedited(self) -> pd.Series:
        """Each meta-case's accuracy with every case or, failing that, its best."""
        figure, unedited = self.options.objective.figure, self.pool[0].unedited
        accuracy = self.meta.history([unedited], figure).iloc[:, 0]
        if accuracy.isna().any():
            accuracy = accuracy.fillna(self.meta.history(self.meta.candidates, figure).max(axis=1))
        return accuracy

    def _doubts(self, cases: CaseBase, advice: Advice) -> Iterator[str]:
        known = self.meta.cases
        for what, own in (("metric", cases.metric), ("k", self.options.k)):
            if own not in (seen := {getattr(case, what) for case in known}):
                yield (
                    f"The meta-case base was built with {what} = {min(seen)}, and this run has "
                    f"{what} = {own}, so its advice may not carry over."
                )
        widest = max(case.attributes for case in known)
        much_wider = len(cases.table.names) > _MUCH_WIDER * widest > 0
        if much_wider or self.neighbours(advice.features).is_unlike_all(self.meta.families):
            yield (
                "This case base is unlike everything in the meta-case base, so its advice is a "
                "guess. Trials on your own cases are the better guide."
            )


def best_first(predicted: pd.DataFrame, scores: pd.Series) -> pd.DataFrame:
    """Return the predictions behind a first column of scores, in their order."""
    scored = pd.concat([scores.rename("score"), predicted], axis=1)
    return scored.sort_values("score", ascending=False, kind="stable")


def with_winners(meta_cases: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Add the name of the ``best`` candidate to some rows of meta-cases."""
    rows = (scores.loc[at].dropna() for at in meta_cases.index)
    best = [str(row.idxmax()) if len(row) else None for row in rows]
    return meta_cases.assign(best=np.array(best, dtype=object)).reset_index(drop=True)
