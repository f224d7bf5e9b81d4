"""What every editor is: a rule that picks the cases to keep, and a scikit-learn sampler."""

import inspect
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.containers import Rows, take_rows
from cbr.errors import Caution, InputError, whole_number
from cbr.reasoners.reasoning import USUAL_K
from cbr.reasoners.saved import SavedReasoner
from cbr.similarity.user_metric import kept_matrix
from cbr.solutions import CLASSIFICATION, SCALAR_TASKS, kind_of, task_for
from maintenance.context import Context
from maintenance.guards import Guards

# The parameters that a run gives to every step that has them.
SHARED_PARAMETERS = ("k", "metric", "random_state", "balanced")


class EditorError(InputError):
    """An editor could not be loaded, raised an exception, or broke its contract."""


class Editor(BaseEstimator):
    """Deletes cases. A subclass writes ``select``, and keeps its parameters as scikit-learn does.

    To see the reasoner, guards and costs of a run, it writes ``select_in`` instead.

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
    _sampling_type = "bypass"  # Tells imbalanced-learn's ensembles that it has no strategy to set.

    def select(self, cases: CaseBase) -> Mask:
        """Return a boolean mask of the cases to keep."""
        if not self.sees_context():
            raise NotImplementedError("an editor must define select(self, cases)")
        return self.select_in(cases, self.bare_context(cases))

    def select_in(self, cases: CaseBase, context: Context) -> Mask:
        """As ``select``, knowing how the kept cases will be used. It should obey the guards."""
        return self.select(cases)

    @classmethod
    def sees_context(cls) -> bool:
        """Say whether the editor has a ``select_in`` of its own."""
        return cls.select_in is not Editor.select_in

    def bare_context(self, cases: CaseBase) -> Context:
        """Return the context of an editor that runs by itself: no guards, and our own k-NN."""
        k = whole_number("k", getattr(self, "k", USUAL_K))
        return Context(guards=Guards.none(cases), reasoner=SavedReasoner(k=k))

    def fit(self, X: Rows, y: Rows = None) -> Self:
        """Choose the cases to keep, and put their positions in ``sample_indices_``.

        X and y are anything that ``CaseBase`` takes; or X is a ``CaseBase``. Numbers in y that are
        too varied to be classes make it a regression.
        """
        given = isinstance(X, CaseBase)
        cases = X if given else CaseBase(X, y, getattr(self, "metric", "heom"), task_for(y))
        self.sample_indices_: Ints = input_positions(cases, edit(self, cases))
        self.n_features_in_ = len(cases.table.names)
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(object)
        return self

    def fit_resample(self, X: Rows, y: Rows = None) -> tuple[Rows, Rows]:
        """Return the kept part of X and y, in the same kind of container and the same order."""
        kept = self.fit(X, y).sample_indices_
        if isinstance(X, CaseBase):
            edited = X.subset(np.isin(X.rows, kept))
            return edited, edited.labels
        rows = take_rows(X, kept)
        if isinstance(rows, Mapping) and isinstance(y, Mapping):
            return rows, {key: y[key] for key in rows if key in y}
        if getattr(self, "metric", None) == "precomputed":
            rows = kept_matrix(X, kept)
        return rows, take_rows(y, kept)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.pairwise = getattr(self, "metric", None) == "precomputed"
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

    tasks: ClassVar[Collection[str]] = SCALAR_TASKS
    metric: Any = "heom"


@parameters
class Voting(BuiltIn):
    """One of our editors that asks k neighbours."""

    k: int = 3


class Composite(Editor):
    """An editor that is made of others."""

    def parts(self) -> list[Editor]:
        """Return the editors that it runs."""
        raise NotImplementedError

    def expression(self) -> str | None:
        """Return its name in terms of its parts, or None if it has a name of its own."""
        return None


_class_names: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def name_class(cls: type[Editor], name: str) -> None:
    """Give a class the name that results show, unless it has one."""
    _class_names.setdefault(cls, name)


def name_of_class(cls: type[Editor]) -> str:
    """Return the name that a class was first registered under, or else its own."""
    return _class_names.get(cls, cls.__name__)


def changed_parameters(editor: Editor) -> dict[str, object]:
    """Return the parameters that are not the class's defaults."""
    return {
        key: value
        for key, parameter in inspect.signature(type(editor)).parameters.items()
        if str(value := getattr(editor, key, parameter.default)) != str(parameter.default)
    }


def name_of(editor: Editor) -> str:
    """Return the editor's name, with the changed parameters that runs do not share."""
    if isinstance(editor, Composite) and (expression := editor.expression()):
        return expression
    name, changed = name_of_class(type(editor)), changed_parameters(editor)
    settings = [f"{key}={value}" for key, value in changed.items() if key not in SHARED_PARAMETERS]
    return f"{name}({','.join(settings)})" if settings else name


def parts_of(editor: Editor) -> list[Editor]:
    """Return the editors that this one is made of, if any."""
    return editor.parts() if isinstance(editor, Composite) else []


def is_built_in(editor: Editor) -> bool:
    """Say whether the editor and all its parts are ours."""
    return _is_ours(editor) and all(map(is_built_in, parts_of(editor)))


def _is_ours(editor: Editor) -> bool:
    return type(editor).__module__.startswith(("maintenance.", "metacase."))


def check_task(editor: Editor, task: str) -> None:
    """Refuse an editor that has no meaning for the task."""
    if task not in editor.tasks:
        raise EditorError(
            f"The editor {name_of(editor)!r} has no meaning for {task}: it is for "
            f"{' and '.join(editor.tasks)}, and {kind_of(task).limitation}. Choose another; "
            "`metacbr editors` lists them."
        )
    for part in parts_of(editor):
        check_task(part, task)


def edit(editor: Editor, cases: CaseBase, context: Context | None = None) -> Mask:
    """Run an editor and check its answer. One that would leave nothing leaves everything."""
    check_task(editor, cases.task)
    if isinstance(editor, Voting):
        whole_number("k", editor.k)
    everything = np.ones(len(cases), dtype=bool)
    if len(cases) < 2:
        return everything
    try:
        kept = np.array(editor.select_in(cases, context) if context else editor.select(cases))
    except (Exception, SystemExit) as error:
        # From one of ours it is about the user's options; from a plug-in it is a failure like any.
        if isinstance(error, EditorError) or (isinstance(error, InputError) and _is_ours(editor)):
            raise
        raise EditorError(
            f"The editor {name_of(editor)!r} failed: {type(error).__name__}: {error}"
        ) from error
    if kept.dtype != bool or kept.shape != everything.shape:
        raise EditorError(
            f"The editor {name_of(editor)!r} must return a boolean mask of length {len(cases)}, "
            f"but it returned {kept.dtype} values of shape {kept.shape}."
        )
    # One of ours may keep nothing of a few mixed cases. From a plug-in it is likely a slip.
    if not kept.any() and not is_built_in(editor):
        warnings.warn(
            f"The editor {name_of(editor)!r} kept no case, so every case was kept in its place. "
            "Its mask must be True for the cases to keep.",
            Caution,
            stacklevel=2,
        )
    return kept if kept.any() else everything


def edit_further(
    editor: Editor, cases: CaseBase, kept: Mask, context: Context | None = None
) -> Mask:
    """Run an editor on the kept cases only, and return what is left as a mask of all."""
    left = kept.copy()
    left[kept] = edit(editor, cases.subset(kept), context and context.take(kept))
    return left


def input_positions(cases: CaseBase, kept: Mask) -> Ints:
    """Return the ascending positions in the input of the kept and the unlabelled cases."""
    return np.union1d(cases.rows[kept], cases.unlabelled)
