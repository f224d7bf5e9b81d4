"""The k-NN reasoners that a case base stands for, and their file."""

from collections.abc import Hashable
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cbr.arrays import Array, Floats, Ints, Singles
from cbr.cases import targets
from cbr.cases.casebase import CaseBase
from cbr.cases.stored_cases import cases_from, cases_record
from cbr.cases.stored_schema import schema_record_of_version_1
from cbr.errors import InputError, unknown, whole_number
from cbr.reasoners.reasoning import MAJORITY, VOTES, vote_weights
from cbr.reasoners.same_metric import LearnedMetric, UserSimilarity, metric_of
from cbr.reasoners.thresholds import MATCHES, NEAREST, Threshold
from cbr.runtime.archive import Record, archive_bytes, opened_archive
from cbr.runtime.storage import FilePath, write_atomically
from cbr.search import lists
from cbr.similarity.sentences import GivenModel
from cbr.solutions import CLASSIFICATION, REGRESSION, RETRIEVAL, SOLUTIONS

_KIND, _VERSION = "saved reasoner", 2
_THRESHOLD_KEYS = ("value", "match", "out_of_scope")
_TIE_BREAK = 1e-9  # Makes the class that wins a tied vote the likeliest too.


def _compares_by_cosine(reasoner: "KNN") -> bool:
    if not (reasoner.cases_.measures_values and reasoner.cases_.fitted_metric.is_cosine):
        raise AttributeError("Only a reasoner that compares by cosine can transform vectors.")
    return True


class KNN(BaseEstimator):
    """What the classifier and the regressor share."""

    _task: str

    def __init__(
        self,
        k: int = 3,
        *,
        vote: str = MAJORITY,
        metric: Any = "heom",
        threshold: float | None = None,
        out_of_scope: Hashable = None,
        match: str = NEAREST,
    ) -> None:
        self.k = k
        self.vote = vote
        self.metric = metric
        self.threshold = threshold
        self.out_of_scope = out_of_scope
        self.match = match

    @property
    def decline_rule(self) -> Threshold | None:
        """When it gives no answer; or None, if it always gives one."""
        if self.match not in MATCHES:
            raise unknown("match", self.match, MATCHES)
        if self.threshold is None and self.out_of_scope is None:
            return None
        value = -np.inf if self.threshold is None else self.threshold
        if not isinstance(value, Real) or np.isnan(value):
            raise InputError(f"The threshold must be a number, not {value!r}.")
        return Threshold(value=value, match=self.match, out_of_scope=self.out_of_scope)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the cases: attributes and labels, or a ``CaseBase`` with its own metric."""
        whole_number("k", self.k)
        if self.vote not in VOTES:
            raise unknown("vote", self.vote, VOTES)
        if not isinstance(X, CaseBase) and isinstance(self.metric, LearnedMetric | UserSimilarity):
            X = self.metric.case_base(X, self._solutions(y), self._task)
        elif not isinstance(X, CaseBase):
            X = CaseBase(X, self._solutions(y), metric=self.metric, task=self._task)
        if X.task != self._task:
            raise InputError(f"This reasoner is for {self._task}, and the cases for {X.task}.")
        if self.decline_rule is not None:
            self.decline_rule.check(X)
        self.cases_ = X
        self.n_features_in_ = len(X.table.names)
        return self

    def neighbours(self, X: Any) -> pd.DataFrame:
        """Return the cases behind each answer, nearest first.

        The columns are the ``query``'s position, and the case's ``id``, ``label``, ``distance``
        and ``weight`` in the vote; and its ``text``, if the cases have texts.
        """
        indices, distances, weights = self._voters(X)
        return pd.DataFrame(
            {
                "query": np.repeat(np.arange(len(indices)), indices.shape[1]),
                "id": self.cases_.ids[indices.ravel()],
                "label": self.cases_.labels[indices.ravel()],
                "distance": distances.ravel(),
                "weight": (weights / weights.sum(axis=1, keepdims=True)).ravel(),
            }
            | ({} if self.cases_.texts is None else {"text": self.cases_.texts[indices.ravel()]})
        )

    def scores(self, X: Any) -> pd.DataFrame:
        """Return each query's answer, as ``predicted``, and how sure it is.

        ``similarity`` is that of the nearest case; under cosine, it is the cosine. A classifier
        adds each class's share of the vote, as ``share_`` and its label. If the threshold is
        on another score than the similarity, that is added as ``score``.
        """
        indices, distances, weights, scores = self._matched(X)
        nearest = 1 - self.cases_.match_losses(distances[:, 0])
        columns = {"predicted": self._replies(indices, weights, scores), "similarity": nearest}
        if scores is not None and self.match != NEAREST:
            columns["score"] = scores
        return pd.DataFrame(columns | self._shares_by_name(indices, weights))

    def predict(self, X: Any) -> Array:
        """Return an answer for each query. A label is in the labels' own spelling.

        The answer is None if the match scores less than ``threshold``, or is ``out_of_scope``.
        """
        indices, _, weights, scores = self._matched(X)
        return self._replies(indices, weights, scores)

    @available_if(_compares_by_cosine)
    def transform(self, X: Any) -> Singles:
        """Return vectors of length 1 whose plain cosine is this reasoner's similarity.

        Put the kept cases and every query through it, and any vector store finds the same
        neighbours. It exists only for a reasoner that compares by cosine, tuned or not.
        """
        points = self.cases_.fitted_metric.encode(self.cases_.encode(X))
        return points[:, :-1].astype(np.float32)  # The last column only marks a zero vector.

    def save(self, path: FilePath) -> None:
        """Write one file, from which ``load_reasoner`` gives the same answers."""
        write_atomically(path, reasoner_bytes(self))

    def _voters(self, X: Any) -> tuple[Ints, Floats, Floats]:
        check_is_fitted(self)
        indices, distances = self.cases_.retrieve(X, self.k)
        return indices, distances, vote_weights(self.vote, self.cases_, distances)

    def _matched(self, X: Any) -> tuple[Ints, Floats, Floats, Floats | None]:
        """As ``_voters``, with each match's score if there is a threshold."""
        if (rule := self.decline_rule) is None:
            return *self._voters(X), None
        check_is_fitted(self)
        listed, apart = self.cases_.retrieve(X, max(self.k, rule.list_length))
        indices, distances = listed[:, : self.k], apart[:, : self.k]
        weights = vote_weights(self.vote, self.cases_, distances)
        predicted = self.cases_.predictions(indices, weights)
        return indices, distances, weights, rule.scores(self.cases_, listed, apart, predicted)

    def _replies(self, indices: Ints, weights: Floats, scores: Floats | None) -> Array:
        answers, rule = self._answers(indices, weights), self.decline_rule
        if scores is None or rule is None:
            return answers
        replies = pd.Series(answers).to_numpy(object, copy=True)  # Dates stay dates.
        replies[~(scores >= rule.value)] = None
        return replies

    def _answers(self, indices: Ints, weights: Floats) -> Array:
        return self.cases_.predictions(indices, weights)

    def _shares_by_name(self, indices: Ints, weights: Floats) -> dict[str, Floats]:
        return {}

    def _solutions(self, y: Any) -> Any:
        return y

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        tags.input_tags.pairwise = self.metric in ("precomputed", UserSimilarity(None))
        return tags


class KNNClassifier(ClassifierMixin, KNN):
    """Classify by the k nearest cases, with the same metrics and tie rules as the editors.

    ``vote`` is ``"majority"``; or ``"similarity"`` or ``"distance"``, to weigh each neighbour by
    its similarity or by one over its distance. Equal distances go to the lower row, and a tied vote
    to the class of the nearest neighbour. Queries are a table, whose named columns go by name, or a
    ``CaseBase``.

    With a ``threshold``, a query whose nearest case is less similar gets None. So does one whose
    vote goes to the label ``out_of_scope``. ``match`` puts the threshold on another score.
    """

    _task = CLASSIFICATION

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the cases: attributes and labels, or a ``CaseBase`` with its own metric."""
        super().fit(X, y)
        self._places, self.classes_ = pd.factorize(self.cases_.classes, sort=True)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of each query's vote, in the order of ``classes_``."""
        indices, _, weights = self._voters(X)
        return self._shares(indices, weights)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy, as a share. A ``CaseBase`` brings its own labels.

        No answer is right for a query that is out of scope, and wrong for any other.
        """
        if (rule := self.decline_rule) is None:
            return super().score(X, _truth(X, y), sample_weight)
        truth, answers = targets.as_labels(_truth(X, y)), self.predict(X)
        is_right = np.where(rule.are_strays(truth), pd.isna(answers), answers == truth)
        return float(np.average(is_right, weights=sample_weight))

    def _answers(self, indices: Ints, weights: Floats) -> Array:
        return np.array(self.cases_.classes[lists.vote(indices, self.cases_.codes, weights)])

    def _shares_by_name(self, indices: Ints, weights: Floats) -> dict[str, Floats]:
        names = (f"share_{label}" for label in self.classes_)
        return dict(zip(names, self._shares(indices, weights).T, strict=True))

    def _shares(self, indices: Ints, weights: Floats) -> Floats:
        codes, rows = self.cases_.codes, np.arange(len(indices))
        votes = np.zeros((len(indices), len(self.classes_)))
        np.add.at(votes, (rows[:, None], self._places[codes[indices]]), weights)
        most = votes.max(axis=1)
        is_tied = np.isclose(votes, most[:, None], rtol=_TIE_BREAK, atol=0).sum(axis=1) > 1
        votes[rows, self._places[lists.vote(indices, codes, weights)]] += (
            _TIE_BREAK * most * is_tied
        )
        return votes / votes.sum(axis=1, keepdims=True)

    def _solutions(self, y: Any) -> Any:
        """A kept file may have so few cases of each class that their numbers look continuous."""
        if y is None or isinstance(y, np.ndarray | pd.Series | list):
            labels = targets.as_labels(y)
            if labels.dtype.kind in "iu":
                return targets.as_classes(labels)
        return y


class KNNRegressor(RegressorMixin, KNN):
    """Predict the mean target of the k nearest cases. All else is as in ``KNNClassifier``."""

    _task = REGRESSION

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return R squared, as a share. A ``CaseBase`` brings its own targets.

        No answer counts as a guess of the mean target.
        """
        from sklearn.metrics import r2_score  # It is slow to import, and a query does not need it.

        answers = np.nan_to_num(self.predict(X).astype(float), nan=self.cases_.targets.mean())
        return r2_score(_truth(X, y), answers, sample_weight=sample_weight)


class KNNSolver(KNN):
    """Propose a real solution: the most central among those of the k nearest cases."""

    _task = SOLUTIONS

    def _answers(self, indices: Ints, weights: Floats) -> Array:
        return self.cases_.solutions.decode(self.cases_.predictions(indices, weights))


class KNNRetriever(KNN):
    """Answer a query with the id of the nearest case. ``neighbours`` gives the k nearest."""

    _task = RETRIEVAL

    def _answers(self, indices: Ints, weights: Floats) -> Array:
        return self.cases_.ids[indices[:, 0]]


_BY_TASK: dict[str, type[KNN]] = {
    CLASSIFICATION: KNNClassifier,
    REGRESSION: KNNRegressor,
    SOLUTIONS: KNNSolver,
    RETRIEVAL: KNNRetriever,
}


def reasoner_for(cases: CaseBase, k: int, vote: str, threshold: Threshold | None = None) -> KNN:
    """Return the fitted reasoner that holds these cases."""
    reasoner = _BY_TASK[cases.task](k, vote=vote, metric=metric_of(cases))
    if threshold is not None:
        reasoner.set_params(
            threshold=threshold.value, out_of_scope=threshold.out_of_scope, match=threshold.match
        )
    return reasoner.fit(cases)


def reasoner_bytes(reasoner: KNN) -> bytes:
    """Return the file of a fitted reasoner."""
    check_is_fitted(reasoner)
    cases = cases_record(reasoner.cases_)
    rule = {"k": reasoner.k, "vote": reasoner.vote}
    if (threshold := reasoner.decline_rule) is not None:
        rule["threshold"] = {key: getattr(threshold, key) for key in _THRESHOLD_KEYS}
    return archive_bytes(_KIND, _VERSION, rule | cases)


def load_reasoner(path: FilePath, *, model: GivenModel | None = None) -> KNN:
    """Return the reasoner that ``save`` or ``--save`` wrote. The file holds no code.

    ``model`` says where its sentence model now is, or is the function that embedded its cases.
    """
    with opened_archive(path, _KIND, _VERSION) as record:
        cases = cases_from(_upgraded(record), model)
        threshold = Threshold(**record["threshold"]) if "threshold" in record else None
        return reasoner_for(cases, record["k"], record["vote"], threshold)


def _upgraded(record: Record) -> Record:
    """Return the record of any version as the newest would hold it."""
    if record["version"] == 1:
        classes = pd.unique(np.asarray(record["labels"], dtype=object))
        record["schema"] = schema_record_of_version_1(
            record["parsing"], record["categories"], classes
        )
    return record


def _truth(X: Any, y: Any) -> Any:
    return X.labels if y is None and isinstance(X, CaseBase) else y
