"""A user's scikit-learn estimator, in the place of our own k-NN."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from cbr.arrays import Floats, Mask
from cbr.cases.casebase import CaseBase, Split
from cbr.cases.containers import Rows
from cbr.cases.targets import REGRESSION
from cbr.errors import InputError
from cbr.reasoners.reasoning import DISTANCE


class EstimatorError(InputError):
    """The user's estimator raised an exception on some kept cases."""


@dataclass(frozen=True)
class EstimatorReasoning:
    """Judges kept cases by a clone that is fitted on them, as the user gave them."""

    estimator: BaseEstimator

    def fitted(self, cases: CaseBase, kept: Mask) -> BaseEstimator:
        """Return a clone that has the kept cases, in the order of the input."""
        positions = np.flatnonzero(kept)
        stored = cases.take(positions[np.argsort(cases.rows[positions])])
        return clone(self.estimator).fit(_as_table(stored.records), np.array(stored.labels))

    def held_out_losses(self, split: Split, kept: Mask) -> Floats:
        """Return 1 for each wrong class, or each squared error."""
        try:
            answers = self.fitted(split.base, kept).predict(_as_table(split.held_out.records))
            answers = np.reshape(answers, len(split.held_out))
        except Exception as error:
            raise EstimatorError(
                f"The reasoner failed with {kept.sum():,} cases: {type(error).__name__}: {error}"
            ) from error
        if split.base.task == REGRESSION:
            return (answers - split.truth) ** 2
        return (answers.astype(object) != split.held_out.labels.astype(object)).astype(np.float64)


def rule_of(estimator: BaseEstimator, k: int, vote: str) -> tuple[int, str]:
    """Return the k and the vote of the k-NN in an estimator or pipeline, or else those given."""
    final = estimator
    while hasattr(final, "steps"):
        final = final.steps[-1][1]
    own_k = getattr(final, "n_neighbors", getattr(final, "k", None))
    own_vote = DISTANCE if getattr(final, "weights", None) == "distance" else vote
    return (int(own_k), own_vote) if isinstance(own_k, Integral) else (k, vote)


def check_estimator(estimator: object, cases: CaseBase) -> None:
    """Refuse what cannot answer queries about these cases."""
    if not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        raise InputError(
            f"The reasoner must be 'plain', 'saved' or a scikit-learn estimator, not {estimator!r}."
        )
    if isinstance(estimator, type):
        raise InputError(f"Give the reasoner as an object: {estimator.__name__}().")
    is_of_other_kind = is_classifier if cases.task == REGRESSION else is_regressor
    if isinstance(estimator, BaseEstimator) and is_of_other_kind(estimator):
        raise InputError(f"The cases are for {cases.task}, and the reasoner is not.")
    if cases.metric == "precomputed":
        raise InputError("An estimator needs the cases' attributes, and a matrix has none.")


def _as_table(records: Rows) -> Rows:
    """Return a mapping of cases as a frame, since scikit-learn takes no mapping."""
    return pd.DataFrame(list(records.values())) if type(records) is dict else records
