"""The solutions of a case base: one type, ``Solutions``, with a kind for each task."""

from cbr.errors import unknown
from cbr.solutions.base import Solutions
from cbr.solutions.classes import Classes
from cbr.solutions.numbers import Numbers

__all__ = ["CLASSIFICATION", "REGRESSION", "TASKS", "Solutions", "kind_of"]

_KINDS: dict[str, type[Solutions]] = {kind.task: kind for kind in (Classes, Numbers)}
CLASSIFICATION, REGRESSION = TASKS = Classes.task, Numbers.task


def kind_of(task: str) -> type[Solutions]:
    """Return the kind of solutions that a task has."""
    if task not in _KINDS:
        raise unknown("task", task, _KINDS)
    return _KINDS[task]
