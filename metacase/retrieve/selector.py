"""What the three selectors share: they rank a pool of candidates from a meta-case base."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.cases.casebase import CaseBase
from cbr.evaluation.scoring import harmonic_mean
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import Candidate, as_index
from metacase.options import Options
from metacase.retrieve.advice import SHORTLIST, Advice, Recommendation
from metacase.retrieve.features import description_of, meaning_of
from metacase.retrieve.forecast import harmless_edits
from metacase.retrieve.prediction import Neighbours
from metacase.retrieve.wrapper import NEIGHBOURS

_SIMILAR_SHOWN = 5
_MUCH_WIDER = 10  # With this many times the attributes of any meta-case, a case base is unlike all.


class Selector(ABC):
    """Ranks the ``pool`` for any case base. Only tables of figures pass between the two."""

    def __init__(self, meta: MetaCaseBase, pool: list[Candidate], options: Options) -> None:
        self.meta, self.pool, self.options = meta, pool, options
        self._histories: dict[tuple[object, ...], pd.DataFrame] = {}

    @abstractmethod
    def rank(self, cases: CaseBase) -> Advice:
        """Return the candidates in order of promise."""

    @property
    def has_a_choice(self) -> bool:
        """Whether there is more than one candidate."""
        return len(self.pool) > 1

    @property
    def knows_the_reasoner(self) -> bool:
        """Whether the meta-cases speak for it. None has a user's estimator, or a threshold."""
        return self.options.baseline.reasoner.is_knn and self.options.decline_rule is None

    def shortlist(self, advice: Advice, cases: CaseBase) -> list[Candidate]:
        """Return the candidates that are worth a trial."""
        options = self.options
        size_is_in_doubt = options.objective.keeps_limits or not options.baseline.reasoner.is_knn
        if options.tries is None and size_is_in_doubt:
            return advice.shortlist_of_sizes()
        shortlist = advice.shortlist(options.tries or SHORTLIST)
        if options.tries is None and options.objective.avoids_harm and options.editors is None:
            shortlist += [each for each in advice.candidates if each.offers_sizes]
        return list(dict.fromkeys(shortlist))

    def long_shots(self, advice: Advice) -> list[Candidate]:
        """Return the candidates that get a trial only if the forecast proves wrong."""
        return []

    def stand_in(self, candidate: Candidate) -> Candidate:
        """Return the candidate whose past outcomes speak for this one."""
        return candidate

    def recommendation(self, cases: CaseBase, advice: Advice) -> Recommendation:
        """Return the advice as users read it."""
        ranking = advice.predicted.drop(columns="spread").rename(index=str)
        ranking.insert(list(ranking.columns).index("observed"), "seconds", np.nan)
        forecast = advice.forecast
        return Recommendation(
            deletable=forecast.deletable if forecast else None,
            likely_editor=forecast.editor if forecast else None,
            compared_by=[meaning_of(each, cases.task) for each in advice.compared],
            ranking=ranking.reset_index(names="editor"),
            similar=self.most_similar(advice),
            features=advice.features,
            warnings=tuple(self._cautions(cases, advice)),
        )

    def measure(self, cases: CaseBase, measures: Sequence[str]) -> dict[str, float]:
        """Return the landmarks of the cases, and some complexity measures."""
        return description_of(cases, self.options.baseline.k, self.options.random_state, measures)

    def neighbours(self, features: dict[str, float], compared: Sequence[str] = ()) -> Neighbours:
        """Return the meta-cases as seen from a case base with these features."""
        features = features or {"accuracy": np.nan}  # One case has none.
        known = self.meta.features.reindex(columns=list(features))
        query, is_compared = np.array(list(features.values())), known.columns.isin(compared)
        return Neighbours(known.to_numpy(), query, self.meta.datasets, is_compared)

    def predict(
        self, neighbours: Neighbours, candidates: list[Candidate], accuracy: float | None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Predict each candidate's loss against no editing, which varies less than its accuracy.

        ``accuracy`` is the case base's own, as a share, if it is known. The residuals of the
        losses are returned too.
        """
        accuracies, unedited = self._history(candidates), self._unedited()
        loss, spread, residuals = neighbours.predict(-accuracies.sub(unedited, axis=0).to_numpy())
        deleted = neighbours.predict(self._history(candidates, "deleted").to_numpy()).means
        if accuracy is None or not self.options.objective.costs.are_equal:
            before = neighbours.predict(unedited.to_numpy()[:, None]).means[0]
        else:
            before = 100 * accuracy
        is_itself = np.array([self.stand_in(each) is each for each in candidates])
        bounds = self._loss_bounds(candidates)
        was_harmless = (bounds <= self.options.objective.max_loss).where(bounds.notna())
        figures = {
            "deleted": list(map(_within_its_size, candidates, deleted.clip(0, 100))),
            "accuracy": (before - loss).clip(0, 100),
            "loss": loss,
            "chance": neighbours.chances(was_harmless.to_numpy(float), NEIGHBOURS),
            "spread": spread,
            "observed": ~np.isnan(deleted) & is_itself,
        }
        index = accuracies.columns
        return pd.DataFrame(figures, index=index), pd.DataFrame(residuals, columns=index)

    def past_scores(self, candidates: list[Candidate]) -> pd.DataFrame:
        """Return how well each candidate met the objective on each meta-case."""
        deleted, accuracy = self._history(candidates, "deleted"), self._history(candidates)
        return self.options.objective.past_scores(deleted, accuracy, self._loss_bounds(candidates))

    @cached_property
    def harmless_edits(self) -> pd.DataFrame:
        """By meta-case: how much was ``deletable`` without harm, and by which ``editor``."""
        return harmless_edits(self.meta, self.options.objective.max_loss)

    def best_on_average(self, candidates: list[Candidate]) -> Candidate | None:
        """Return the candidate with the best harmonic mean over the meta-cases that ran them."""
        scores = harmonic_mean(self._history(candidates, "deleted"), self._history(candidates))
        # One that ran only on the hard meta-cases must not look worse for that.
        means = scores.sub(scores.max(axis=1), axis=0).mean().to_numpy()
        return None if np.isnan(means).all() else candidates[int(np.nanargmax(means))]

    def most_similar(self, advice: Advice) -> pd.DataFrame:
        """Return the nearest data sets, and the candidate that did best on each."""
        same = [self.meta.datasets, [case.cases for case in self.meta.cases]]
        scores = self.past_scores(self.pool).groupby(same).transform("mean")
        nearest = self.by_distance(advice.distances).drop_duplicates("dataset")
        return with_winners(nearest.head(_SIMILAR_SHOWN), scores)

    def by_distance(self, distances: Floats | None) -> pd.DataFrame:
        """Return each meta-case's data set, distance, size and deletable share, nearest first."""
        table = pd.DataFrame({"dataset": self.meta.datasets, "distance": distances})
        table["cases"] = [case.cases for case in self.meta.cases]
        table["deletable"] = self.harmless_edits["deletable"]
        return table.sort_values("distance", kind="stable")

    def _loss_bounds(self, candidates: list[Candidate]) -> pd.DataFrame:
        """Return the least ``max_loss`` that each outcome was within; if not stored, its loss."""
        losses = -self._history(candidates).sub(self._unedited(), axis=0)
        if not self.options.objective.costs.are_equal:
            return losses
        return self._history(candidates, "loss_bound").fillna(losses)

    def _history(self, candidates: list[Candidate], figure: str | None = None) -> pd.DataFrame:
        """Return a past figure by meta-case and candidate; by default, the accuracy sought."""
        key = (figure := figure or self.options.objective.figure, *candidates)
        if key not in self._histories:
            table = self.meta.history(list(map(self.stand_in, candidates)), figure)
            self._histories[key] = table.set_axis(as_index(candidates), axis=1)
        return self._histories[key]

    def _unedited(self) -> pd.Series:
        """Return each meta-case's accuracy with every case or, failing that, its best."""
        accuracy = self._history([self.options.baseline]).iloc[:, 0]
        if accuracy.isna().any():
            accuracy = accuracy.fillna(self._history(self.meta.candidates).max(axis=1))
        return accuracy

    def _cautions(self, cases: CaseBase, advice: Advice) -> Iterator[str]:
        known = self.meta.cases
        for what, own in (("metric", cases.metric), ("k", self.options.baseline.k)):
            seen = {getattr(case, what) for case in known}
            if own not in seen and not self.options.tune:
                yield (
                    f"The meta-case base was built with {what} = {max(seen)}, and this run has "
                    f"{what} = {own}, so its advice may not carry over."
                )
        widest = max(case.attributes for case in known)
        much_wider = len(cases.table.names) > _MUCH_WIDER * widest > 0
        if much_wider or self.neighbours(advice.features).is_unlike_all(self.meta.families):
            yield (
                "This case base is unlike everything in the meta-case base, so its advice is a "
                "guess. Trials on your own cases are the better guide."
            )


def _within_its_size(candidate: Candidate, predicted: float) -> float:
    """A size that is known is not predicted. Guards may keep more than an editor's own size."""
    if candidate.keep is not None:
        return 100 - 100 * candidate.keep
    own = str(candidate.editor.settings.get("keep"))
    return min(predicted, 100 - float(own[:-1])) if own.endswith("%") else predicted


def best_first(predicted: pd.DataFrame, scores: pd.Series) -> pd.DataFrame:
    """Return the predictions behind a first column of scores, in their order."""
    scored = pd.concat([scores.rename("score"), predicted], axis=1)
    return scored.sort_values("score", ascending=False, kind="stable")


def with_winners(meta_cases: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Add the name of the ``best`` candidate to some rows of meta-cases."""
    rows = (scores.loc[at].dropna() for at in meta_cases.index)
    best = [str(row.idxmax()) if len(row) else None for row in rows]
    return meta_cases.assign(best=np.array(best, dtype=object)).reset_index(drop=True)
