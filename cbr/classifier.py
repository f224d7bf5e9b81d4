"""The k-NN classifier that a case base stands for."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cbr.arrays import Array
from cbr.casebase import CaseBase
from cbr.errors import InputError, unknown, whole_number
from cbr.search import lists
from cbr.targets import REGRESSION

VOTES = ("majority", "similarity")


class KNNClassifier(ClassifierMixin, BaseEstimator):
    """Classify by the k nearest cases, with the same metrics and tie rules as the editors.

    ``vote`` is ``"majority"``, or ``"similarity"`` to weigh each neighbour by its similarity.
    Equal distances go to the lower row, and a tied vote to the class of the nearest neighbour.
    """

    def __init__(self, k: int = 3, *, vote: str = "majority", metric: Any = "heom") -> None:
        self.k = k
        self.vote = vote
        self.metric = metric

    def fit(self, X: Any, y: Any = None) -> "KNNClassifier":
        """Store the cases: attributes and labels, or a ``CaseBase`` with its own metric."""
        whole_number("k", self.k)
        if self.vote not in VOTES:
            raise unknown("vote", self.vote, VOTES)
        self.cases_ = X if isinstance(X, CaseBase) else CaseBase(X, y, metric=self.metric)
        if self.cases_.task == REGRESSION:
            raise InputError("A classifier needs classes, and this case base has numeric targets.")
        self.classes_ = pd.factorize(self.cases_.classes, sort=True)[1]
        self.n_features_in_ = len(self.cases_.table.names)
        return self

    def predict(self, X: Any) -> Array:
        """Return a label for each query, in the labels' own spelling."""
        check_is_fitted(self)
        near, distances = self.cases_.retrieve(X, self.k)
        weights = self.cases_.similarity(distances) if self.vote == "similarity" else None
        return np.array(self.cases_.classes[lists.vote(near, self.cases_.codes, weights)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags
