"""Editors by name: the built-in ones, those registered by a call, and installed plug-ins."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import pandas as pd
from sklearn.base import clone

from cbr.errors import unknown
from cbr.runtime.plugins import Registry
from maintenance.editor import Editor, EditorError, name_class
from maintenance.editors import (
    competence,
    condensing,
    cover,
    exemplars,
    hit_miss,
    local_sets,
    noise,
    sampling,
    surroundings,
)
from maintenance.editors.compact.editor import Compact
from maintenance.editors.faithful.editor import Faithful
from maintenance.editors.genetic.chc import CHC
from maintenance.editors.genetic.ssma import SSMA
from maintenance.editors.ib3 import IB3
from maintenance.editors.limits import Limited
from maintenance.ontology import editor_operator
from maintenance.specs import NAME, RULES

_Class = TypeVar("_Class", bound=type[Editor])
_ON_REQUEST = (Limited, exemplars.Exemplars, cover.Cover)  # Slow, or made for other tasks.
_ALIASES = {"renn": "renn_batch"}


@overload
def register_editor(name: str) -> Callable[[_Class], _Class]: ...
@overload
def register_editor(name: str, editor: _Class) -> _Class: ...
def register_editor(name: str, editor: Any = None) -> Any:
    """Make an ``Editor`` subclass available by name. Without the class, this is a decorator.

    A new definition of the same class replaces the old, so a notebook's cell can be run again.
    """
    if editor is None:
        return lambda cls: register_editor(name, cls)
    if not (isinstance(name, str) and re.fullmatch(NAME, name)):
        raise EditorError(f"{name!r} cannot name an editor. Use letters, digits, '_' and '-'.")
    if not (inspect.isclass(editor) and issubclass(editor, Editor)):
        raise EditorError(f"The editor {name!r} must be a subclass of metacbr.Editor: {editor!r}.")
    if name in (*RULES, *_ALIASES) or not EDITORS.is_free(name, editor):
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
    EDITORS.add(name, editor, partial(register_editor, name, editor))
    return editor


EDITORS = Registry[str, type[Editor]]("metacbr.editors", register_editor)


def default_editors() -> dict[str, type[Editor]]:
    """Return the editors that may run on classes or numbers without being named."""
    editors = EDITORS.everything().items()
    return {
        name: each
        for name, each in editors
        if not (name in BUILT_IN and issubclass(each, _ON_REQUEST))
    }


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
        for name, editor in EDITORS.everything().items()
    ]
    return pd.DataFrame(rows).set_index("name")


def class_named(name: str) -> type[Editor]:
    """Return the class of a registered editor, loading the plug-ins if it is not yet known."""
    name = _ALIASES.get(name, name)
    if name not in EDITORS.entries and name in EDITORS.failures:
        raise EditorError(EDITORS.failures[name])
    if name not in EDITORS.entries:
        raise unknown("editor", name, EDITORS.entries)
    return EDITORS.entries[name]


for _name, _editor in {
    "none": sampling.KeepAll,
    "enn": noise.ENN,
    "renn_batch": noise.BatchRENN,
    "renn_sequential": noise.SequentialRENN,
    "all_knn": noise.AllKNN,
    "tomek": noise.TomekLinks,
    "bbnr": noise.BBNR,
    "lssm": noise.LSSm,
    "rnge": surroundings.RNGE,
    "enrbf": surroundings.ENRBF,
    "cnn": condensing.CNN,
    "fcnn": condensing.FCNN,
    "ib3": IB3,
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
    "hmn_ei": hit_miss.HMNEI,
    "ccis": hit_miss.CCIS,
    "rmhc": sampling.RMHC,
    "chc": CHC,
    "ssma": SSMA,
    "exemplars": exemplars.Exemplars,
    "cover": cover.Cover,
    "random": sampling.RandomSample,
    "compact": Compact,
    "faithful": Faithful,
}.items():
    register_editor(_name, _editor)

BUILT_IN = tuple(EDITORS.entries)
EDITORS.calls.clear()  # Ours are no plug-ins, and every process has them.
