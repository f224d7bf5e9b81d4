"""A user's scikit-learn estimator, in the place of our own k-NN."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.containers import Rows
from cbr.cases.split import Split
from cbr.errors import InputError
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import DISTANCE, Answers, ReasonerError, Relearner

_MOST_CLASSES_VOTED_FOR = 20  # The others' probabilities count as 0, which bounds the memory.


@dataclass(frozen=True, kw_only=True)
class EstimatorReasoner(PlainReasoner):
    """Kept cases are judged by a clone that is fitted on them. Editors take it for a plain k-NN."""

    key: ClassVar[str] = "estimator"
    description: ClassVar[str] = "your estimator, fitted on the cases that it is given"
    is_knn: ClassVar[bool] = False

    estimator: BaseEstimator = field(default=None, compare=False)

    @classmethod
    def of(cls, estimator: BaseEstimator, k: int, vote: str) -> Self:
        """Take the k and the vote from the k-NN in an estimator or pipeline, if there is one."""
        final = estimator
        while hasattr(final, "steps"):
            final = final.steps[-1][1]
        own_k = getattr(final, "n_neighbors", getattr(final, "k", None))
        if isinstance(own_k, Integral):
            k = int(own_k)
            vote = DISTANCE if getattr(final, "weights", None) == "distance" else vote
        return cls(k=k, vote=vote, estimator=estimator)

    def check(self, cases: CaseBase) -> None:
        estimator = self.estimator
        if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
            raise InputError(
                "The reasoner must be 'plain', 'saved' or a scikit-learn estimator, not "
                f"{estimator!r}."
            )
        if self.threshold is not None:
            raise InputError("An estimator has no similarity to put a threshold on. Leave one out.")
        if isinstance(estimator, type):
            raise InputError(f"Give the reasoner as an object: {estimator.__name__}().")
        is_of_other_kind = is_regressor if cases.solutions.has_classes else is_classifier
        if isinstance(estimator, BaseEstimator) and is_of_other_kind(estimator):
            raise InputError(f"The cases are for {cases.task}, and the reasoner is not.")
        if cases.metric == "precomputed":
            raise InputError("An estimator needs the cases' attributes, and a matrix has none.")

    def fitted(self, cases: CaseBase, positions: Ints) -> BaseEstimator:
        stored = cases.take(positions[np.argsort(cases.rows[positions])])
        return clone(self.estimator).fit(_as_table(stored.records), np.array(stored.labels))

    def answers(self, split: Split, kept: Mask, relearned: Relearner | None = None) -> Answers:
        solutions, queries = split.base.solutions, _as_table(split.held_out.records)
        try:
            model = self.fitted(split.base, np.flatnonzero(kept))
            predicted = solutions.encode(np.reshape(model.predict(queries), len(split.held_out)))
            votes, shares = predicted[:, None], np.ones((len(predicted), 1))
            if hasattr(model, "predict_proba") and hasattr(model, "classes_"):
                chances = np.asarray(model.predict_proba(queries))
                likeliest = np.argsort(-chances, axis=1)[:, :_MOST_CLASSES_VOTED_FOR]
                votes = solutions.encode(np.asarray(model.classes_))[likeliest]
                shares = np.take_along_axis(chances, likeliest, axis=1)
        except Exception as error:
            raise ReasonerError(
                f"The reasoner failed with {kept.sum():,} cases: {type(error).__name__}: {error}"
            ) from error
        losses = solutions.losses(predicted, split.truth)
        return Answers(losses=losses, votes=votes, shares=shares, truth=split.truth)


def _as_table(records: Rows) -> Rows:
    """Return a mapping of cases as a frame, since scikit-learn takes no mapping."""
    return pd.DataFrame(list(records.values())) if type(records) is dict else records
