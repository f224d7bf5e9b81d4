"""The contract that every editor keeps, as checks that a plug-in's author can run."""

import pickle
import re
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import Caution
from cbr.solutions import EVERY_TASK, kind_of
from maintenance.composition import as_editor
from maintenance.editor import Editor, EditorError, edit, name_of

_Check = Callable[[Editor], None]


def check_editor(editor: Any) -> None:
    """Raise an ``AssertionError`` that names each part of the contract that an editor breaks.

    ``editor`` is an ``Editor``, its class or its name. It must return a valid mask, repeat itself,
    leave its input and parameters alone, ignore how labels are spelled, and survive duplicates,
    tiny classes, missing values, cloning and pickling. Each fault is named once.
    """
    editor = as_editor(editor() if isinstance(editor, type) else editor)
    if "random_state" in editor.get_params() and editor.get_params()["random_state"] is None:
        editor = clone(editor).set_params(random_state=0)
    heading = f"The editor {name_of(editor)!r} fails:"
    faults: dict[str, str] = {}
    passed: set[_Check] = set()
    for check, premises in _CHECKS.items():
        if not passed.issuperset(premises):
            continue
        try:
            # It may keep nothing of the awkward cases, but must of the ordinary ones.
            with warnings.catch_warnings(action="ignore", category=Caution):
                check(editor)
        except Exception as error:
            cause = re.sub(r"\d+", "", str(error))  # One fault, met on cases of another size.
            faults.setdefault(cause, f"- {check.__name__.strip('_').replace('_', ' ')}: {error}")
        else:
            passed.add(check)
    if faults:
        raise AssertionError("\n".join([heading, *faults.values()]))


def _data(size: int = 90) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    y = random.choice(3, size, p=[0.5, 0.3, 0.2])
    return pd.DataFrame(random.normal(size=(size, 3)) + y[:, None], columns=list("abc")), y


def _cases(editor: Editor, X: Any, y: Any) -> CaseBase:
    task = min(editor.tasks, key=EVERY_TASK.index)
    if not kind_of(task).are_present:
        return CaseBase(X)
    if kind_of(task).are_free_form:
        y = [{label, label + 1} for label in y]
    return CaseBase(X, y, task=task)


def _mask(editor: Editor, X: Any, y: Any) -> Mask:
    return edit(editor, _cases(editor, X, y))


def _expect(holds: Any, otherwise: str) -> None:
    if not holds:
        raise EditorError(otherwise)


def _returns_a_valid_mask(editor: Editor) -> None:
    _mask(editor, *_data())
    _expect(np.any(editor.select(_cases(editor, *_data()))), "it keeps no case at all")


def _is_repeatable(editor: Editor) -> None:
    first = _mask(editor, *_data())
    _mask(editor, *_data(40))
    again = [_mask(each, *_data()) for each in (editor, editor, clone(editor))]
    _expect(np.all(first == again), "two runs differ; seed it with a random_state parameter")


def _leaves_its_input_alone(editor: Editor) -> None:
    def state(cases: CaseBase) -> bytes:
        arrays = (cases.values, cases.labels, cases.codes, cases.rows, cases.neighbours(3))
        return b"".join(each.tobytes() for each in arrays)

    cases, settings = _cases(editor, *_data()), repr(editor.get_params())
    before = state(cases)
    edit(editor, cases)
    _expect(state(cases) == before, "the cases changed")
    _expect(repr(editor.get_params()) == settings, "its parameters changed")


def _ignores_label_spelling(editor: Editor) -> None:
    X, y = _data()
    if not _cases(editor, X, y).solutions.has_classes:
        return
    for names in (["z", "m", "a"], [7, -1, 3]):
        same = _mask(editor, X, y) == _mask(editor, X, np.array(names)[y])
        _expect(same.all(), f"calling the classes {names} changes the result")


def _survives_duplicates(editor: Editor) -> None:
    X, y = _data()
    _mask(editor, X.round(), y)
    _mask(editor, X * 0, y)


def _survives_tiny_classes(editor: Editor) -> None:
    X, y = _data()
    _mask(editor, X, np.append([3, 4, 4], y[3:]))
    _mask(editor, X, y * 0)
    for size in (2, 3, 6):
        _mask(editor, X[:size], np.arange(size) % 2)


def _survives_missing_values_and_categories(editor: Editor) -> None:
    X, y = _data()
    _mask(editor, X.mask(X > 2).assign(colour=np.where(X["a"] > 1, "red", "blue")), y)


def _survives_pickling(editor: Editor) -> None:
    cls = type(editor)
    # Python pickles a class by name, which one made inside a function does not have.
    if getattr(sys.modules.get(cls.__module__), cls.__qualname__, None) is cls:
        twin = pickle.loads(pickle.dumps(editor))
        same = _mask(twin, *_data()) == _mask(editor, *_data())
        _expect(same.all(), "its copy gives another result")


# Each check, and those that it takes for granted. It would only repeat their faults.
_CHECKS: dict[_Check, list[_Check]] = {
    _returns_a_valid_mask: [],
    _leaves_its_input_alone: [_returns_a_valid_mask],
    _is_repeatable: [_leaves_its_input_alone],
    _ignores_label_spelling: [_is_repeatable],
    _survives_duplicates: [_returns_a_valid_mask],
    _survives_tiny_classes: [_returns_a_valid_mask],
    _survives_missing_values_and_categories: [_returns_a_valid_mask],
    _survives_pickling: [_is_repeatable],
}
