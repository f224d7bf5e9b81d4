"""Measures by task and key. The two tasks use some of the same keys for different things."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

from cbr.casebase import CaseBase
from cbr.errors import InputError, unknown
from cbr.targets import CLASSIFICATION, REGRESSION, TASKS
from complexity.subject import Subject

_Function = TypeVar("_Function", bound=Callable[..., Any])

HIGHER, LOWER, NEITHER = "higher", "lower", "neither"
DEFAULTS = {
    CLASSIFICATION: (
        *("F1", "F2'", "F3'", "F4'", "N1'", "N2", "N3", "L1", "L2", "C1", "C2", "N5"),
        *("L3", "N4", "T1", "T2", "T3"),
    ),
    REGRESSION: ("C1", "C2", "C3", "C4", "L1", "L2", "L3", "S1", "S2", "S3", "S4", "T2"),
}


@dataclass(frozen=True)
class Measure:
    """One measure. Its function may raise ``Undefined``, and may add to the subject's notes."""

    key: str
    name: str
    task: str
    range: str
    harder: str
    function: Callable[[Subject], float]
    convention: str = ""  # Said beside the value, where other tools define it differently.


_measures: dict[str, dict[str, Measure]] = {task: {} for task in TASKS}


def measure(
    key: str,
    name: str,
    range: str,
    harder: str,
    tasks: Collection[str] = (CLASSIFICATION,),
    convention: str = "",
) -> Callable[[_Function], _Function]:
    """Register a function of a ``Subject``."""

    def register(function: _Function) -> _Function:
        for task in tasks:
            if key in _measures[task] or key == "all":
                raise InputError(f"The measure {key!r} exists for {task}. Choose another key.")
            _measures[task][key] = Measure(key, name, task, range, harder, function, convention)
        return function

    return register


def register_measure(
    key: str,
    function: Callable[[CaseBase], float] | None = None,
    *,
    name: str | None = None,
    task: str = CLASSIFICATION,
    harder: str = HIGHER,
    range: str = "",
) -> Any:
    """Let ``describe`` compute a function of a ``CaseBase``. Without one, this is a decorator.

    ``harder`` says which values mean a harder problem: "higher", "lower" or "neither".
    """
    if function is None:
        return lambda f: register_measure(key, f, name=name, task=task, harder=harder, range=range)
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    if harder not in (HIGHER, LOWER, NEITHER):
        raise unknown("direction", harder, (HIGHER, LOWER, NEITHER))
    if not (isinstance(key, str) and callable(function)):
        raise InputError("Give the measure's key, and then a function of a CaseBase.")

    def of_subject(subject: Subject) -> float:
        try:
            return float(function(subject.cases))
        except Exception as error:
            raise InputError(
                f"The measure {key!r} failed: {type(error).__name__}: {error}"
            ) from error

    measure(key, name or key, range, harder, [task])(of_subject)
    return function


def measures_for(task: str) -> dict[str, Measure]:
    """Return the task's measures: the default ones in their order, then the rest."""
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    return {key: _measures[task][key] for key in (*DEFAULTS[task], *_measures[task])}


def measure_named(key: str, task: str) -> Measure:
    """Return a measure. Its key may be in any case, and have p for a prime."""
    known = measures_for(task)
    if key in known:
        return known[key]
    for each in known.values():
        if each.key.lower().replace("'", "p") == str(key).lower().replace("'", "p"):
            return each
    raise unknown(f"{task} measure", key, known)
