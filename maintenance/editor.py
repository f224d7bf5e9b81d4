"""What every editor is: a rule that picks the cases to keep, and a scikit-learn sampler."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from cbr.arrays import Ints, Mask
from cbr.casebase import CaseBase
from cbr.errors import InputError, whole_number
from cbr.table import is_polars
from cbr.targets import CLASSIFICATION, TASKS

# The parameters that a run gives to every step that has them.
SHARED_PARAMETERS = ("k", "metric", "random_state", "balanced")


class EditorError(InputError):
    """An editor could not be loaded, raised an exception, or broke its contract."""


class Editor(BaseEstimator):
    """Deletes cases. A subclass writes ``select``, and keeps its parameters as scikit-learn does.

    Class attributes describe it: ``source``, ``only_1nn``, the ``tasks`` that it suits and, for
    the planner, its ``concepts`` and the facts that it ``requires``, ``forbids`` and ``adds``.
    The first line of its docstring is its purpose.
    """

    source: ClassVar[str] = ""
    only_1nn: ClassVar[bool] = False
    tasks: ClassVar[Collection[str]] = (CLASSIFICATION,)
    concepts: ClassVar[Collection[str]] = ()
    requires: ClassVar[Collection[str] | None] = None
    forbids: ClassVar[Collection[str] | None] = None
    adds: ClassVar[Collection[str] | None] = None

    def select(self, cases: CaseBase) -> Mask:
        """Return a boolean mask of the cases to keep."""
        raise NotImplementedError("an editor must define select(self, cases)")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the cases to keep, and put their positions in ``sample_indices_``.

        X and y are anything that ``CaseBase`` takes; or X is a ``CaseBase``.
        """
        given = isinstance(X, CaseBase)
        cases = X if given else CaseBase(X, y, metric=getattr(self, "metric", "heom"))
        self.sample_indices_: Ints = input_positions(cases, self._fit_mask(cases))
        self.n_features_in_ = len(cases.table.names)
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(object)
        return self

    def fit_resample(self, X: Any, y: Any = None) -> tuple[Any, Any]:
        """Return the kept part of X and y, in the same kind of container and the same order."""
        kept = self.fit(X, y).sample_indices_
        if isinstance(X, CaseBase):
            edited = X.subset(np.isin(X.rows, kept))
            return edited, edited.labels
        rows = _take(X, kept)
        if isinstance(rows, Mapping) and isinstance(y, Mapping):
            return rows, {key: y[key] for key in rows if key in y}
        if getattr(self, "metric", None) == "precomputed":
            rows = rows.iloc[:, kept] if hasattr(rows, "iloc") else np.asarray(rows)[:, kept]
        return rows, _take(y, kept)

    def _fit_mask(self, cases: CaseBase) -> Mask:
        return edit(self, cases)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


_Class = TypeVar("_Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: _Class) -> _Class:
    """Make a class's annotated fields its keyword parameters."""
    dataclass(kw_only=True, repr=False, eq=False)(cls)
    return cls


@parameters
class BuiltIn(Editor):
    """One of our editors. ``metric`` is for ``fit``; a ``CaseBase`` brings its own."""

    tasks: ClassVar[Collection[str]] = TASKS
    metric: Any = "heom"


@parameters
class Voting(BuiltIn):
    """One of our editors that asks k neighbours."""

    k: int = 3


def name_of(editor: Editor) -> str:
    """Return the editor's name, with any parameters of its own that are not the defaults."""
    if hasattr(editor, "_expression"):
        return str(editor._expression())
    cls = type(editor)
    name = vars(cls).get("_registered_name", cls.__name__)
    changed = [
        f"{key}={getattr(editor, key)}"
        for key, parameter in inspect.signature(cls).parameters.items()
        if key not in SHARED_PARAMETERS
        and str(getattr(editor, key, parameter.default)) != str(parameter.default)
    ]
    return f"{name}({','.join(changed)})" if changed else name


def is_built_in(editor: Editor) -> bool:
    """Say whether the editor and all its parts are ours."""
    parts: list[Editor] = getattr(editor, "_parts", list)()
    return type(editor).__module__.startswith("maintenance.") and all(map(is_built_in, parts))


def check_task(editor: Editor, task: str) -> None:
    """Refuse an editor that has no meaning for the task."""
    if task not in editor.tasks:
        raise EditorError(
            f"The editor {name_of(editor)!r} has no meaning for {task}: it is for "
            f"{' and '.join(editor.tasks)}. Choose another; `metacbr editors` lists them."
        )
    for part in getattr(editor, "_parts", list)():
        check_task(part, task)


def edit(editor: Editor, cases: CaseBase) -> Mask:
    """Run an editor and check its answer. One that would leave nothing leaves everything."""
    check_task(editor, cases.task)
    if isinstance(editor, Voting):
        whole_number("k", editor.k)
    everything = np.ones(len(cases), dtype=bool)
    if len(cases) < 2:
        return everything
    try:
        kept = np.array(editor.select(cases))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise EditorError(
            f"The editor {name_of(editor)!r} failed: {type(error).__name__}: {error}"
        ) from error
    if kept.dtype != bool or kept.shape != everything.shape:
        raise EditorError(
            f"The editor {name_of(editor)!r} must return a boolean mask of length {len(cases)}, "
            f"but it returned {kept.dtype} values of shape {kept.shape}."
        )
    return kept if kept.any() else everything


def edit_further(editor: Editor, cases: CaseBase, kept: Mask) -> Mask:
    """Run an editor on the kept cases only, and return what is left as a mask of all."""
    left = kept.copy()
    left[kept] = edit(editor, cases.subset(kept))
    return left


def input_positions(cases: CaseBase, kept: Mask) -> Ints:
    """Return the ascending positions in the input of the kept and the unlabelled cases."""
    return np.union1d(cases.rows[kept], cases.unlabelled)


def _take(data: Any, positions: Ints) -> Any:
    if hasattr(data, "iloc"):
        return data.iloc[positions]
    if hasattr(data, "tocsr"):
        return data.tocsr()[positions].asformat(data.format)
    if isinstance(data, Mapping):
        items = list(data.items())
        return dict(items[position] for position in positions)
    if isinstance(data, list | tuple):
        return [data[position] for position in positions]
    is_array = is_polars(data) or isinstance(data, pd.api.extensions.ExtensionArray)
    return (data if is_array else np.asarray(data))[positions]
