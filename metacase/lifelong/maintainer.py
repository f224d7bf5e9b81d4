"""``Maintainer``: a case base that stays within a size while cases arrive."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any, Self

import pandas as pd
from sklearn.exceptions import NotFittedError

from cbr.arrays import Array, Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.targets import CLASSIFICATION
from cbr.errors import InputError
from cbr.reasoners.classifier import KNN
from cbr.reasoners.reasoning import MAJORITY
from cbr.runtime.storage import FilePath, locked, write_atomically
from metacase.lifelong import steps
from metacase.lifelong.arrivals import Batch, given_ids
from metacase.lifelong.changes import COLUMNS, Changes
from metacase.lifelong.measures import NewestCases
from metacase.lifelong.state import Settings, State
from metacase.lifelong.state_file import read_state, state_bytes
from metacase.result import Result


class Maintainer:
    """Keep at most ``keep`` cases that answer well, as cases arrive and the world changes.

    It remembers more cases than it serves, as evidence. A few policies each hold a kept set, and
    it serves the one that recent cases favour. A call that fails changes nothing.

    Parameters
    ----------
    keep
        The most cases to serve.
    k, vote
        How they vote, as in ``KNNClassifier``.
    memory
        The most cases to remember, served or not. The default is the largest of 5,000, ten times
        ``keep``, and ten times the largest batch up to 50,000.
    guards
        Keep k // 2 + 1 cases of each class, or as many as there is room for.
    metric, task, weights, nominal
        As in ``CaseBase``, for the first batch. The metric is fitted to that batch and then
        frozen. A ``CaseBase`` brings its own. The other parameters may be changed between batches.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(600, noise=0.1, random_state=0)
    >>> maintainer = Maintainer(keep=20).partial_fit(X[:300], y[:300]).partial_fit(X[300:], y[300:])
    >>> len(maintainer.kept_), bool(maintainer.history_["accuracy"].iloc[-1] > 95)
    (20, True)
    """

    def __init__(
        self,
        keep: int,
        k: int = 3,
        *,
        vote: str = MAJORITY,
        memory: int | None = None,
        guards: bool = True,
        metric: str = "heom",
        task: str = CLASSIFICATION,
        weights: Any = None,
        nominal: Collection[object] = (),
        random_state: int = 0,
    ) -> None:
        self.keep, self.k, self.vote, self.memory = keep, k, vote, memory
        self.guards, self.random_state = guards, random_state
        self._first_batch = {"metric": metric, "task": task, "weights": weights, "nominal": nominal}
        self._settings()
        self._state: State | None = None
        self._changes: Changes | None = None
        self._newest: NewestCases | None = None

    @classmethod
    def from_result(
        cls, result: Result, keep: int | None = None, memory: int | None = None
    ) -> Self:
        """Start by serving what ``maintain`` kept, with its similarity, k, vote, guards and pins.

        The cases that it deleted are remembered. ``keep`` defaults to the size that it chose.
        """
        if not isinstance(result, Result):
            raise InputError(f"Expected the result of maintain, not {type(result).__name__}.")
        settings = steps.settings_for(result, keep, memory)
        step = steps.from_result(result, Batch.first(result.cases), settings)
        return cls(**vars(settings))._after(step)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Return the maintainer that ``save`` or ``metacbr update`` wrote. The file has no code."""
        state = read_state(path)
        maintainer = cls(**vars(state.settings))
        maintainer._state = state
        return maintainer

    def save(self, path: FilePath) -> None:
        """Write one file, from which ``load`` goes on exactly as this maintainer would."""
        content = state_bytes(self._current())
        with locked(path):
            write_atomically(path, content)

    def partial_fit(self, X: Any, y: Any = None, *, ids: Any = None, pin: object = None) -> Self:
        """Score the served cases on a batch, and then learn from it.

        Parameters
        ----------
        X, y
            Attributes and labels as ``CaseBase`` takes them, or a ``CaseBase``. A case with no
            label takes up a position, and is otherwise passed over.
        ids
            What to call the cases. The default is a mapping's keys, or a frame's index if that has
            a name or is not whole numbers, or else the positions in order of arrival.
        pin
            Cases that always stay: a mask of the batch, or ids of any remembered cases.
        """
        if isinstance(X, CaseBase) and not (y is None and ids is None):
            raise InputError("A CaseBase brings its own labels and ids. Leave out y and ids.")
        if self._state is not None:
            state = self._current()
            batch = Batch.later(state.coding, X, y, ids)
        else:
            cases = X if isinstance(X, CaseBase) else CaseBase(X, y, **self._first_batch)
            state, batch = steps.blank(cases, self._settings()), Batch.first(cases)
            if cases is not X:
                names = given_ids(X, ids, batch.given)
                batch = replace(batch, ids=None if names is None else names[batch.rows])
        # Until the step succeeds, these may be the newest cases of a state that never was.
        newest, self._newest = self._newest or NewestCases(), None
        self._after(steps.learn(state, batch, pin, newest))
        self._newest = None if state.scaling.is_provisional else newest
        return self

    def predict(self, X: Any) -> Array:
        """Return what the served cases answer to each query."""
        state = self._current()
        _, values = state.coding.with_values(X)
        return state.coding.labels_of(state.answers(values))

    def retract(self, ids: Any) -> Self:
        """Forget cases, served or not, and fill their places. An unknown id gets a warning."""
        return self._after(steps.amend(self._current(), retract=ids))

    def relabel(self, labels: Mapping[Any, Any]) -> Self:
        """Correct labels, given by id. An unknown id gets a warning."""
        if not hasattr(labels, "items"):
            raise InputError("Give the new labels as a mapping from ids, such as {'a17': 'spam'}.")
        return self._after(steps.amend(self._current(), relabel=dict(labels.items())))

    def rescale(self) -> Self:
        """Fit the metric again, to the remembered cases, and adapt the kept sets to it."""
        return self._after(steps.amend(self._current(), rescale=True))

    @property
    def kept_(self) -> Ints:
        """The ascending positions of the served cases, among all cases in order of arrival."""
        return self._fitted().served.positions.copy()

    @property
    def kept_cases_(self) -> CaseBase:
        """The served cases, with their ids, under the frozen metric."""
        return self._fitted().kept_cases()

    @property
    def reasoner_(self) -> KNN:
        """An estimator that answers as ``predict`` does now, and holds the served cases only."""
        return self._current().reasoner()

    @property
    def changes_(self) -> pd.DataFrame:
        """The last call's changes: ``position``, ``id``, ``label``, ``change`` and ``reason``."""
        self._fitted()
        return pd.DataFrame(columns=COLUMNS) if self._changes is None else self._changes.table()

    @property
    def history_(self) -> pd.DataFrame:
        """For each of the last 1,000 batches: its score, the policy, sizes, measures and shifts."""
        return self._fitted().history_table()

    def __repr__(self) -> str:
        if self._state is None:
            return f"Maintainer(keep={self.keep})"
        state = self._state
        return (
            f"<Maintainer: serves {len(state.served):,} and remembers {len(state.memory):,} of "
            f"{state.seen:,} cases; policy {state.policy!r}>"
        )

    def _settings(self) -> Settings:
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    def _fitted(self) -> State:
        if self._state is None:
            raise NotFittedError("This Maintainer has no cases yet. Call partial_fit first.")
        return self._state

    def _current(self) -> State:
        """Return the state under the parameters as they now stand."""
        state, settings = self._fitted(), self._settings()
        return state if settings == state.settings else replace(state, settings=settings)

    def _after(self, step: steps.Step) -> Self:
        self._state, self._changes, self._newest = step.state, step.changes, None
        return self
