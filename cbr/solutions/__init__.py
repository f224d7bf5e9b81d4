"""The solutions of a case base: one type, ``Solutions``, with a kind for each task."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from cbr.cases.targets import as_labels, looks_continuous
from cbr.errors import Caution, InputError, unknown
from cbr.solutions.absent import NoSolutions
from cbr.solutions.base import Solutions
from cbr.solutions.classes import Classes
from cbr.solutions.numbers import Numbers
from cbr.solutions.similar import SimilarSolutions

__all__ = [
    "CLASSIFICATION",
    "EVERY_TASK",
    "REGRESSION",
    "RETRIEVAL",
    "SCALAR_TASKS",
    "SOLUTIONS",
    "WITH_SOLUTIONS",
    "Solutions",
    "kind_for",
    "kind_of",
    "task_for",
]

_KINDS: dict[str, type[Solutions]] = {
    kind.task: kind for kind in (Classes, Numbers, SimilarSolutions, NoSolutions)
}
CLASSIFICATION, REGRESSION, SOLUTIONS, RETRIEVAL = EVERY_TASK = tuple(_KINDS)
SCALAR_TASKS = (CLASSIFICATION, REGRESSION)  # Those whose solutions ``are_scalar``.
WITH_SOLUTIONS = (*SCALAR_TASKS, SOLUTIONS)


def kind_of(task: str) -> type[Solutions]:
    """Return the kind of solutions that a task has."""
    if task not in _KINDS:
        raise unknown("task", task, _KINDS)
    return _KINDS[task]


def kind_for(y: Any, task: str, *, has_similarity: bool) -> type[Solutions]:
    """Return the kind that ``CaseBase`` is given. Under the default task, the arguments decide."""
    if isinstance(y, Solutions):
        return type(y)
    if has_similarity and task not in (CLASSIFICATION, SOLUTIONS):
        raise InputError(f"A similarity or a model of solutions is for the task {SOLUTIONS!r}.")
    if has_similarity:
        return SimilarSolutions
    return NoSolutions if y is None and task == CLASSIFICATION else kind_of(task)


def task_for(y: Any) -> str:
    """Return the task that some targets suggest, where there is no way to name one."""
    labels = as_labels(y)
    if labels.dtype.kind not in "fiu" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return CLASSIFICATION
    numbers = labels[np.isfinite(labels)]
    if not looks_continuous(numbers):
        return CLASSIFICATION
    each_recurs = pd.Series(numbers).duplicated(keep=False).all()
    if each_recurs or np.all(numbers == np.round(numbers)):
        warnings.warn(
            "The targets are too varied to be classes, so they count as quantities. If they are "
            "classes, give them as text or as a category.",
            Caution,
            stacklevel=3,
        )
    return REGRESSION
