"""Editors by name: the built-in ones, those registered by a call, and installed plug-ins."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar, overload

import pandas as pd
from sklearn.base import clone

from cbr.errors import InputError, unknown, whole_number
from maintenance import expressions
from maintenance.composition import RULES, Committee, Sequence
from maintenance.editor import SHARED_PARAMETERS, Editor, EditorError
from maintenance.editors import compact, competence, condensing, local_sets, noise, sampling
from maintenance.ontology import editor_operator

ENTRY_POINT_GROUP = "metacbr.editors"

_Class = TypeVar("_Class", bound=type[Editor])
_ALIASES = {"renn": "renn_batch"}
_editors: dict[str, type[Editor]] = {}


@overload
def register_editor(name: str) -> Callable[[_Class], _Class]: ...
@overload
def register_editor(name: str, editor: _Class) -> _Class: ...
def register_editor(name: str, editor: Any = None) -> Any:
    """Make an ``Editor`` subclass available by name. Without the class, this is a decorator."""
    if editor is None:
        return lambda cls: register_editor(name, cls)
    if not (isinstance(name, str) and re.fullmatch(expressions.NAME, name)):
        raise EditorError(f"{name!r} cannot name an editor. Use letters, digits, '_' and '-'.")
    if not (inspect.isclass(editor) and issubclass(editor, Editor)):
        raise EditorError(f"The editor {name!r} must be a subclass of metacbr.Editor: {editor!r}.")
    if name in (*RULES, *_ALIASES) or _editors.get(name, editor) is not editor:
        raise EditorError(f"The name {name!r} is taken. Register the editor under another.")
    editor_operator(name, editor)
    try:
        clone(editor())
    except Exception as error:
        raise EditorError(
            f"The editor {name!r} must work with no arguments, and store each parameter "
            f"unchanged under its own name: {error}"
        ) from error
    if "_registered_name" not in vars(editor):
        editor._registered_name = name
    _editors[name] = editor
    return editor


@cache
def plugin_failures() -> dict[str, str]:
    """Load the installed plug-ins, once, and return a message for each that failed."""
    failures = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            register_editor(entry.name, entry.load())
        except (Exception, SystemExit) as error:
            failures[entry.name] = (
                f"The plug-in {entry.name!r} ({entry.value}) could not be loaded: "
                f"{type(error).__name__}: {error}"
            )
    return failures


def editor_classes() -> dict[str, type[Editor]]:
    """Return every editor that works, by name."""
    plugin_failures()
    return dict(_editors)


def list_editors() -> pd.DataFrame:
    """Return each editor's ``purpose``, ``source``, ``parameters``, ``only_1nn`` and ``tasks``."""
    rows = [
        {
            "name": name,
            "purpose": inspect.cleandoc(vars(editor).get("__doc__") or "").partition("\n")[0],
            "source": editor.source or ("" if name in BUILT_IN else "plug-in"),
            "parameters": {
                key: value
                for key, value in editor().get_params(deep=False).items()
                if key != "metric"
            },
            "only_1nn": bool(editor.only_1nn),
            "tasks": list(editor.tasks),
        }
        for name, editor in editor_classes().items()
    ]
    return pd.DataFrame(rows).set_index("name")


def get_editor(name: str, **parameters: Any) -> Editor:
    """Return the editor with this name, such as ``"icf"``, ``"bbnr+crr"`` or ``"any(enn,tomek)"``.

    ``k``, ``metric``, ``random_state`` and ``balanced`` go to the steps that use them. Any other
    parameter must be one that some step has. A name can carry its own: ``"compact(keep=10%)"``.
    """
    if "k" in parameters:
        whole_number("k", parameters["k"])
    accepted = set(SHARED_PARAMETERS)

    def build(node: expressions.Node) -> Editor:
        parts = [build(part) for part in node.parts]
        metric = parameters.get("metric", "heom")
        if node.name == expressions.SEQUENCE:
            return Sequence(parts, metric=metric)
        if node.name in RULES:
            return Committee(parts, node.name, metric=metric)
        cls = _class_named(node.name)
        known = inspect.signature(cls).parameters
        accepted.update(known)
        for key in node.parameters.keys() - known.keys():
            raise unknown(f"parameter of {node.name} called", key, known)
        editor = cls(
            **{key: parameters[key] for key in parameters.keys() & known} | node.parameters
        )
        if metric != "heom" and "metric" not in known:
            return Sequence([editor], metric=metric)
        return editor

    editor = build(expressions.parse(name))
    for key in parameters.keys() - accepted:
        raise unknown(f"parameter of {name} called", key, sorted(accepted))
    return editor


def as_editor(editor: Any, **shared: Any) -> Editor:
    """Return an editor from a name or an object, with the shared parameters that are not None."""
    shared = {key: value for key, value in shared.items() if value is not None}
    if isinstance(editor, str):
        return get_editor(editor, **shared)
    if not isinstance(editor, Editor):
        raise InputError(f"{editor!r} is neither an editor nor the name of one.")
    own = {key: shared[key] for key in shared.keys() & editor.get_params(deep=False)}
    return clone(editor).set_params(**own) if own else editor


def _class_named(name: str) -> type[Editor]:
    name = _ALIASES.get(name, name)
    if name not in _editors and name in plugin_failures():
        raise EditorError(plugin_failures()[name])
    if name not in _editors:
        raise unknown("editor", name, _editors)
    return _editors[name]


for _name, _editor in {
    "none": sampling.KeepAll,
    "enn": noise.ENN,
    "renn_batch": noise.BatchRENN,
    "renn_sequential": noise.SequentialRENN,
    "all_knn": noise.AllKNN,
    "tomek": noise.TomekLinks,
    "bbnr": noise.BBNR,
    "lssm": noise.LSSm,
    "cnn": condensing.CNN,
    "fcnn": condensing.FCNN,
    "crr": competence.CRR,
    "cbe": competence.CBE,
    "rc_redundancy": competence.RCRedundancy,
    "rc": competence.RC,
    "drop3": competence.DROP3,
    "icf_redundancy": local_sets.ICFRedundancy,
    "icf": local_sets.ICF,
    "icf_enn": local_sets.ICFWithENN,
    "lsbo": local_sets.LSBo,
    "lsco": local_sets.LSCo,
    "mss": local_sets.MSS,
    "rmhc": sampling.RMHC,
    "random": sampling.RandomSample,
    "compact": compact.Compact,
}.items():
    register_editor(_name, _editor)

BUILT_IN = tuple(_editors)
