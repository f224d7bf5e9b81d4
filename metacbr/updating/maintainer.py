"""``Maintainer``: a case base that stays small, and does its job, while cases arrive."""

import warnings
from collections.abc import Collection, Hashable, Mapping
from dataclasses import fields, replace
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from cbr.arrays import Array, Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.containers import keys_of
from cbr.errors import Caution, InputError, listed, one_or_many
from cbr.reasoners.classifier import KNN
from cbr.reasoners.reasoning import MAJORITY, USUAL_K
from cbr.runtime.storage import FilePath, locked, write_atomically
from cbr.solutions import CLASSIFICATION, kind_of
from maintenance.online import steps
from maintenance.online.batch import Batch
from maintenance.online.changes import COLUMNS, Changes
from maintenance.online.state import Settings, State
from maintenance.online.state_file import read_state, state_bytes
from metacase.result import Result
from metacbr.updating.objective import begun, carried_on, options_of, size_for

_MOST_NAMED = 5


class Maintainer(BaseEstimator):
    """Keep a few cases that answer well, as cases arrive and the world changes.

    It remembers more cases than it serves, as evidence. A few policies each hold a kept set, and
    it serves the one that recent cases favour. A call that fails changes nothing.

    Parameters
    ----------
    keep
        The most cases to serve. With none, ``maintain`` chooses the size from time to time.
    k, vote, max_loss, aggressive, balanced, class_weight, guards
        As in ``maintain``.
    threshold, out_of_scope, max_error
        As in ``maintain``, which then chooses the cases afresh whenever new ones are learned.
    reasoner
        ``"plain"`` or ``"saved"``, as in ``maintain``. A tuned similarity implies ``"saved"``.
    editors
        Names, as in ``maintain``. They make the first kept set, and choose a size that is free.
    memory
        The most cases to remember, served or not. The default is the largest of 5,000, ten times
        the size, and ten times the largest batch up to 50,000.
    metric, task, weights, nominal
        As in ``CaseBase``, for the first batch. A ``CaseBase`` brings its own. The other
        parameters may be changed between batches.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(600, noise=0.1, random_state=0)
    >>> maintainer = Maintainer(keep=20).partial_fit(X[:300], y[:300]).partial_fit(X[300:], y[300:])
    >>> len(maintainer.kept_), bool(maintainer.history_["accuracy"].iloc[-1] > 95)
    (20, True)
    """

    _state: State | None = None
    _changes: Changes | None = None

    def __init__(
        self,
        keep: int | None = None,
        k: int = USUAL_K,
        *,
        vote: str = MAJORITY,
        reasoner: str | None = None,
        threshold: float | str | None = None,
        out_of_scope: Hashable = None,
        max_error: float | None = None,
        max_loss: float | None = None,
        aggressive: bool = False,
        balanced: bool = False,
        class_weight: Mapping[Any, float] | None = None,
        editors: list[str] | str | None = None,
        memory: int | None = None,
        guards: bool = True,
        metric: str | None = None,
        task: str = CLASSIFICATION,
        weights: Any = None,
        nominal: Collection[object] = (),
        random_state: int = 0,
    ) -> None:
        self.keep, self.k, self.vote, self.reasoner = keep, k, vote, reasoner
        self.threshold, self.out_of_scope, self.max_error = threshold, out_of_scope, max_error
        self.max_loss, self.aggressive, self.editors = max_loss, aggressive, editors
        self.balanced, self.class_weight = balanced, class_weight
        self.memory, self.guards, self.random_state = memory, guards, random_state
        self.metric, self.task, self.weights, self.nominal = metric, task, weights, nominal

    @classmethod
    def from_result(
        cls, result: Result, keep: int | None = None, memory: int | None = None
    ) -> Self:
        """Start by serving what ``maintain`` kept, and go on with its objective and reasoner.

        The cases that it deleted are remembered. ``keep`` fixes a size in place of its own aim.
        """
        if not isinstance(result, Result):
            raise InputError(f"Expected the result of maintain, not {type(result).__name__}.")
        if not result.candidate.reasoner.is_knn:
            message = "Updates choose cases for a plain k-NN, and not for your estimator."
            warnings.warn(message, Caution, stacklevel=2)
        step = carried_on(result, Batch.first(result.cases), keep, memory)
        return cls._holding(step.state)._after(step)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Return the maintainer that ``save`` or ``metacbr update`` wrote. The file has no code."""
        return cls._holding(read_state(path))

    def save(self, path: FilePath) -> None:
        """Write one file, from which ``load`` goes on exactly as this maintainer would."""
        content = state_bytes(self._current())
        with locked(path):
            write_atomically(path, content)

    def fit(self, X: Any, y: Any = None, **about: Any) -> Self:
        """Forget everything, and take these cases as the first batch of ``partial_fit``."""
        first = type(self)(**self.get_params()).partial_fit(X, y, **about)
        self._state, self._changes = first._state, first._changes
        return self

    def partial_fit(
        self, X: Any, y: Any = None, *, ids: Any = None, pin: object = None, groups: Any = None
    ) -> Self:
        """Score the served cases on a batch, and then learn from it.

        Parameters
        ----------
        X, y, groups
            As ``CaseBase`` takes them, or X is a ``CaseBase``. A case with no label takes up a
            position, and is otherwise passed over.
        ids
            What to call the cases. The default is a mapping's keys, or a frame's index if that has
            a name or is not whole numbers, or else the positions in order of arrival.
        pin
            Cases that always stay: a mask of the batch, or ids of any remembered cases.
        """
        is_ready = isinstance(X, CaseBase)
        if is_ready and not (y is None and ids is None and groups is None):
            raise InputError("A CaseBase brings its own labels, ids and groups. Leave them out.")
        state = None if self._state is None else self._current()
        if state is not None:
            batch = Batch.later(state.memory.cases, X, y, groups)
        else:
            about = {"weights": self.weights, "nominal": self.nominal, "groups": groups}
            batch = Batch.first(X if is_ready else CaseBase(X, y, self.metric, self.task, **about))
        if not is_ready:
            batch = batch.called(_ids_in(X) if ids is None else ids)
        if state is None:
            return self._after(begun(batch, self._settings(), _as_list(pin)))
        return self._after(steps.learn(state, batch, size_for, _as_list(pin)))

    def predict(self, X: Any) -> Array:
        """Return what the served cases answer to each query."""
        return self.reasoner_.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of each query's vote, in the order of ``classes_``."""
        return self.reasoner_.predict_proba(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy or R squared, as a share."""
        return self.reasoner_.score(X, y, sample_weight)

    def retract(self, ids: Any) -> Self:
        """Forget cases, served or not, and fill their places. An unknown id gets a warning."""
        return self._amended(retract=_as_list(ids))

    def relabel(self, labels: Mapping[Any, Any]) -> Self:
        """Correct labels, given by id. An unknown id gets a warning."""
        if not hasattr(labels, "items"):
            raise InputError("Give the new labels as a mapping from ids, such as {'a17': 'spam'}.")
        return self._amended(relabel=dict(labels.items()))

    def rescale(self) -> Self:
        """Fit the metric again, to the remembered cases, and adapt the kept sets to it."""
        return self._after(steps.amend(self._current(), size_for, rescale=True))

    @property
    def kept_(self) -> Ints:
        """The ascending positions of the served cases, among all cases in order of arrival."""
        state = self._fitted()
        return state.memory.positions[state.kept]

    @property
    def kept_cases_(self) -> CaseBase:
        """The served cases, with their ids, under the reasoner's metric."""
        state = self._fitted()
        return state.reasoner.handed_over(state.cases, state.members)

    @property
    def reasoner_(self) -> KNN:
        """An estimator that answers as ``predict`` does now, and holds the served cases only."""
        return self._current().estimator

    @property
    def classes_(self) -> Array:
        """The classes that the served cases have."""
        return self.reasoner_.classes_

    @property
    def changes_(self) -> pd.DataFrame:
        """The last call's changes: ``position``, ``id``, ``label``, ``change`` and ``reason``."""
        self._fitted()
        return pd.DataFrame(self._changes, columns=list(COLUMNS))

    @property
    def history_(self) -> pd.DataFrame:
        """For each of the last 1,000 batches: its score, the policy, sizes, measures and shifts."""
        return self._fitted().history_table()

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if kind_of(self.task).has_classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags

    @classmethod
    def _holding(cls, state: State) -> Self:
        cases = state.memory.cases
        maintainer = cls(**vars(state.settings), task=cases.task, metric=cases.metric)
        maintainer._state = state
        return maintainer

    def _settings(self) -> Settings:
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    def _fitted(self) -> State:
        if self._state is None:
            raise NotFittedError("This Maintainer has no cases yet. Call partial_fit first.")
        return self._state

    def _current(self) -> State:
        """Return the state under the parameters as they now stand."""
        state, settings = self._fitted(), self._settings()
        if settings != state.settings:
            options_of(settings)
        return steps.under(state, settings)

    def _amended(self, **correction: Any) -> Self:
        """An id that was forgotten looks just like a mistyped one, so neither is an error."""
        state, ((verb, ids),) = self._current(), correction.items()
        if strays := state.memory.strays(ids):
            warnings.warn(
                f"There was nothing to {verb} for {listed(map(repr, strays), _MOST_NAMED)}: no "
                f"remembered case has such an id. Ids look like {state.cases.ids[-1]!r}.",
                Caution,
                stacklevel=3,
            )
        return self._after(steps.amend(state, size_for, **correction))

    def _after(self, step: steps.Step) -> Self:
        state = step.state
        self._state = state if state.last_run is None else replace(state, last_run=None)
        self._changes = step.changes
        return self


def _as_list(ids: object) -> list[Any]:
    return [] if ids is None else one_or_many(ids)


def _ids_in(X: Any) -> Any:
    """Return a mapping's keys, or a frame's index unless it only numbers the rows."""
    if isinstance(X, pd.DataFrame):
        return None if X.index.name is None and X.index.dtype.kind in "iu" else X.index
    return keys_of(X)
