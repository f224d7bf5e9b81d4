"""Editors by name: the built-in ones, those registered by a call, and installed plug-ins."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar, overload

import pandas as pd
from sklearn.base import clone

from cbr.errors import unknown
from maintenance.editor import Editor, EditorError, name_class
from maintenance.editors import competence, condensing, local_sets, noise, sampling
from maintenance.editors.compact.editor import Compact
from maintenance.ontology import editor_operator
from maintenance.specs import NAME, RULES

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
    if not (isinstance(name, str) and re.fullmatch(NAME, name)):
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
    name_class(editor, name)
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


def class_named(name: str) -> type[Editor]:
    """Return the class of a registered editor, loading the plug-ins if it is not yet known."""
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
    "compact": Compact,
}.items():
    register_editor(_name, _editor)

BUILT_IN = tuple(_editors)
