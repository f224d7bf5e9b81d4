"""Measures by task and key. Tasks use some of the same keys for different things."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, unknown
from cbr.runtime.plugins import Registry
from cbr.solutions import CLASSIFICATION, EVERY_TASK, REGRESSION, RETRIEVAL, SOLUTIONS
from complexity.subject import Subject

_Function = TypeVar("_Function", bound=Callable[..., Any])

HIGHER, LOWER, NEITHER = "higher", "lower", "neither"
DEFAULTS = {
    CLASSIFICATION: (
        *("F1", "F2'", "F3'", "F4'", "N1'", "N2", "N3", "L1", "L2", "C1", "C2", "N5"),
        *("L3", "N4", "T1", "T2", "T3"),
    ),
    REGRESSION: ("C1", "C2", "C3", "C4", "L1", "L2", "L3", "S1", "S2", "S3", "S4", "T2"),
    SOLUTIONS: (
        "alignment",
        "cohesion",
        "correlation_alignment",
        "C1",
        "nearest_distance",
        "duplicated",
        "T2",
    ),
    RETRIEVAL: ("nearest_distance", "duplicated", "T2", "pca_ratio"),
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
    plug_in: Callable[[CaseBase], float] | None = None  # The user's own function, if it is theirs.


class MeasureError(InputError):
    """A plug-in's measure raised an exception, or returned no number."""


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
            if (task, key) in MEASURES.entries:
                raise _taken(key, task)
            MEASURES.entries[task, key] = Measure(
                key, name, task, range, harder, function, convention
            )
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

    ``harder`` says which values mean a harder problem: "higher", "lower" or "neither". A new
    definition of the same function replaces the old, so a notebook's cell can be run again.
    """
    register = partial(register_measure, key, name=name, task=task, harder=harder, range=range)
    if function is None:
        return register
    if task not in EVERY_TASK:
        raise unknown("task", task, EVERY_TASK)
    if harder not in (HIGHER, LOWER, NEITHER):
        raise unknown("direction", harder, (HIGHER, LOWER, NEITHER))
    if not (isinstance(key, str) and callable(function)):
        raise InputError("Give the measure's key, and then a function of a CaseBase.")
    if key == "all" or not MEASURES.is_free((task, key), function):
        raise _taken(key, task)
    entry = Measure(
        key=key,
        name=name or key,
        task=task,
        range=range,
        harder=harder,
        function=partial(_of_subject, key, function),
        plug_in=function,
    )
    MEASURES.add((task, key), entry, partial(register, function))
    return function


def _taken(key: str, task: str) -> InputError:
    return InputError(f"The measure {key!r} exists for {task}. Choose another key.")


def _of_subject(key: str, function: Callable[[CaseBase], float], subject: Subject) -> float:
    try:
        return float(function(subject.cases))
    except (Exception, SystemExit) as error:
        raise MeasureError(
            f"The measure {key!r} failed: {type(error).__name__}: {error}"
        ) from error


def _register_installed(key: str, function: Callable[[CaseBase], float]) -> None:
    if not callable(function):
        raise InputError("A measure must be a function of a CaseBase.")
    # Its module may have registered it already, to give it a task or a name.
    if not any(call.args == (key, function) for call in MEASURES.calls.values()):
        register_measure(key, function)


MEASURES = Registry[tuple[str, str], Measure]("metacbr.measures", _register_installed)


def plug_in_measures(task: str) -> dict[str, Callable[[CaseBase], float]]:
    """Return the functions of the task's measures that are not built in, by key."""
    measures = measures_for(task).values()
    return {each.key: each.plug_in for each in measures if each.plug_in is not None}


def measures_for(task: str) -> dict[str, Measure]:
    """Return the task's measures: the default ones in their order, then the rest."""
    if task not in EVERY_TASK:
        raise unknown("task", task, EVERY_TASK)
    known = {each.key: each for each in MEASURES.everything().values() if each.task == task}
    return {key: known[key] for key in (*DEFAULTS[task], *known)}


def measure_named(key: str, task: str) -> Measure:
    """Return a measure. Its key may be in any case, and have p for a prime."""
    known = measures_for(task)
    if key in known:
        return known[key]
    if key in MEASURES.failures:
        raise MeasureError(MEASURES.failures[key])
    for each in known.values():
        if each.key.lower().replace("'", "p") == str(key).lower().replace("'", "p"):
            return each
    raise unknown(f"{task} measure", key, known)
