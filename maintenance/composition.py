"""Editors from names and specs, and sequences and committees of them (Cummins & Bridge, 2009)."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, unknown, whole_number
from cbr.solutions import EVERY_TASK
from maintenance.chains import Chain
from maintenance.editor import (
    SHARED_PARAMETERS,
    Composite,
    Editor,
    changed_parameters,
    edit,
    name_of,
    name_of_class,
)
from maintenance.registry import class_named
from maintenance.sized import SizedEditor
from maintenance.specs import RULES, SEQUENCE, EditorSpec, Value, parse

EditorLike = str | Editor
_LONGEST_VALUE = 40  # A parameter whose text is longer goes by its hash.


class Sequence(Chain):
    """Run each step on what the last one kept. Written ``a+b``.

    ``steps`` are editors or names. ``k``, if given, goes to every step that uses one.
    """

    tasks = EVERY_TASK

    def __init__(
        self, steps: Iterable[EditorLike], *, k: int | None = None, metric: Any = "heom"
    ) -> None:
        self.steps = steps
        self.k = k
        self.metric = metric

    def parts(self) -> list[Editor]:
        return [as_editor(step, k=self.k) for step in _listed("steps", self.steps)]

    def expression(self) -> str:
        return SEQUENCE.join(map(name_of, self.parts()))


class Committee(Composite):
    """Delete what any, a majority or all of the members would. Written ``any(a,b)``.

    Each member sees the same cases. A majority is strictly more than half. ``k``, if given, goes
    to every member that uses one.
    """

    tasks = EVERY_TASK

    def __init__(
        self,
        members: Iterable[EditorLike],
        rule: str = "majority",
        *,
        k: int | None = None,
        metric: Any = "heom",
    ) -> None:
        self.members = members
        self.rule = rule
        self.k = k
        self.metric = metric

    def parts(self) -> list[Editor]:
        return [as_editor(member, k=self.k) for member in _listed("members", self.members)]

    def expression(self) -> str:
        return f"{self.rule}({','.join(map(name_of, self.parts()))})"

    def select(self, cases: CaseBase) -> Mask:
        if self.rule not in RULES:
            raise unknown("committee rule", self.rule, RULES)
        members = self.parts()
        objections = np.sum([~edit(member, cases) for member in members], axis=0)
        enough = {"any": 1, "majority": len(members) // 2 + 1, "all": len(members)}[self.rule]
        return objections < enough


class UnderMetric(Composite):
    """Run an editor under a built-in metric of its own, whatever the case base's is."""

    tasks = EVERY_TASK

    def __init__(self, editor: Editor, own_metric: str) -> None:
        self.editor = editor
        self.own_metric = own_metric

    def parts(self) -> list[Editor]:
        return [self.editor]

    def expression(self) -> str:
        return name_of(self.editor)

    def select(self, cases: CaseBase) -> Mask:
        if cases.metric != self.own_metric:
            cases = cases.measured_by(self.own_metric)
        return edit(self.editor, cases)


def get_editor(name: str, **parameters: Any) -> Editor:
    """Return the editor with this name, such as ``"icf"``, ``"bbnr+crr"`` or ``"any(enn,tomek)"``.

    ``k``, ``metric``, ``random_state`` and ``balanced`` go to the steps that use them. Any other
    parameter must be one that some step has. A name can carry its own: ``"compact(keep=10%)"``.
    """
    if "k" in parameters:
        whole_number("k", parameters["k"])
    spec = spec_of(name)
    accepted = {*SHARED_PARAMETERS, *_parameter_names(spec)}
    for key in parameters.keys() - accepted:
        raise unknown(f"parameter of {name} called", key, sorted(accepted))
    # Fitted to X and y, a single editor makes its own case base, in its own metric.
    return build(spec, parameters) if spec.parts else _single(spec, parameters)


def as_editor(editor: EditorLike, **shared: Any) -> Editor:
    """Return an editor from a name or an object, with the shared parameters that are not None."""
    shared = {key: value for key, value in shared.items() if value is not None}
    if isinstance(editor, str):
        return get_editor(editor, **shared)
    own = {key: shared[key] for key in shared.keys() & _checked(editor).get_params(deep=False)}
    return clone(editor).set_params(**own) if own else editor


def build(spec: EditorSpec, shared: Mapping[str, Any]) -> Editor:
    """Return a new editor. Each step gets the ``shared`` parameters that it has and has not set."""
    if spec.parts:
        parts = [build(part, shared) for part in spec.parts]
        metric = shared.get("metric", "heom")
        if spec.name == SEQUENCE:
            editor: Editor = Sequence(parts, metric=metric)
        else:
            editor = Committee(parts, spec.name, metric=metric)
    else:
        editor = _single(spec, shared)
    own_metric = spec.settings.get("metric")
    return editor if own_metric is None else UnderMetric(editor, str(own_metric))


def spec_of(editor: EditorLike) -> EditorSpec:
    """Return a name or an object as data. Two ways to say one editor give equal specs."""
    if isinstance(editor, str):
        return canonical(parse(editor))
    if isinstance(editor, UnderMetric):
        return _with_metric(spec_of(editor.editor), editor.own_metric)
    changed = changed_parameters(_checked(editor))
    metric = changed.pop("metric", None)
    if type(editor) is Sequence or type(editor) is Committee:
        name = editor.rule if isinstance(editor, Committee) else SEQUENCE
        spec = EditorSpec(name, parts=tuple(map(spec_of, editor.parts())))
    else:
        values = {key: _as_value(value) for key, value in changed.items()}
        spec = replace(EditorSpec.of(name_of_class(type(editor)), **values), prototype=editor)
    # A function or a matrix can only be the case base's own.
    if isinstance(metric, str) and metric != "precomputed":
        return _with_metric(spec, metric)
    return spec


def offers_sizes(spec: EditorSpec) -> bool:
    """Say whether the editor gives kept sets of many sizes from one search."""
    return not spec.parts and issubclass(class_of(spec), SizedEditor)


def canonical(spec: EditorSpec) -> EditorSpec:
    """Check that the editors exist, and drop aliases and the parameters that change nothing."""
    if spec.parts:
        return replace(spec, parts=tuple(map(canonical, spec.parts)))
    cls = class_named(spec.name)
    known = inspect.signature(cls).parameters
    for key in spec.settings.keys() - known.keys():
        raise unknown(f"parameter of {spec.name} called", key, known)
    changed = {
        key: value
        for key, value in spec.parameters
        if key in SHARED_PARAMETERS or value != known[key].default
    }
    return EditorSpec.of(name_of_class(cls), **changed)


def class_of(spec: EditorSpec) -> type[Editor]:
    """Return the class of an editor that has no parts."""
    return class_named(spec.name) if spec.prototype is None else type(spec.prototype)


def _single(spec: EditorSpec, shared: Mapping[str, Any]) -> Editor:
    cls = class_of(spec)
    known = inspect.signature(cls).parameters
    inherited = {key: shared[key] for key in shared.keys() & known.keys() - spec.settings.keys()}
    if spec.prototype is not None:
        return clone(spec.prototype).set_params(**inherited)
    editor = cls(**inherited, **spec.settings)
    metric = shared.get("metric", "heom")
    return editor if metric == "heom" or "metric" in known else Sequence([editor], metric=metric)


def _parameter_names(spec: EditorSpec) -> set[str]:
    if spec.parts:
        return {name for part in spec.parts for name in _parameter_names(part)}
    return set(inspect.signature(class_named(spec.name)).parameters)


def _with_metric(spec: EditorSpec, metric: str) -> EditorSpec:
    return replace(spec, parameters=tuple(sorted({**spec.settings, "metric": metric}.items())))


def _as_value(value: object) -> Value:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Value):
        return value
    if len(str(value)) <= _LONGEST_VALUE and "..." not in str(value):
        return str(value)
    try:
        return f"{type(value).__name__}-{joblib.hash(value)[:8]}"
    except Exception:  # Hashing pickles, which can fail in any way.
        return repr(value)


def _checked(editor: object) -> Editor:
    if not isinstance(editor, Editor):
        raise InputError(f"{editor!r} is neither an editor nor the name of one.")
    return editor


def _listed(what: str, parts: Iterable[EditorLike]) -> Iterable[EditorLike]:
    if isinstance(parts, str) or not isinstance(parts, Iterable) or not parts:
        raise InputError(f"{what} must be a list of editors or of their names.")
    return parts
