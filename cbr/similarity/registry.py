"""Users' own similarity learners, which tuning tries beside ours."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.runtime.plugins import Registry
from cbr.search import kernels
from cbr.similarity.attributes import unweighted
from cbr.similarity.encodings import Fill, Projection
from cbr.similarity.fitted import FittedMetric, column_rule
from cbr.similarity.metrics import as_weights

EQUAL, FOREST, NCA, PROJECTION = BUILT_IN = ("equal", "forest", "nca", "projection")

Learner = Callable[[CaseBase], Any]


class SimilarityError(InputError):
    """A user's learner raised an exception, or returned what is no similarity."""


def register_similarity(name: str, learner: Learner | None = None) -> Any:
    """Let ``tune`` try a function that learns from a ``CaseBase``. Without one, a decorator.

    The function returns a weight for each attribute, as ``CaseBase`` takes them, for HEOM. Or it
    returns a matrix with a row for each attribute: cases are then compared by the Euclidean
    distance between their ``values @ matrix``, which must be complete numbers.
    """
    if learner is None:
        return partial(register_similarity, name)
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][\w-]*", name) and callable(learner)):
        raise InputError("Give the similarity a plain name, and then a function of a CaseBase.")
    if name in BUILT_IN or not LEARNERS.is_free(name, learner):
        raise InputError(f"The similarity {name!r} exists. Choose another name.")
    LEARNERS.add(name, learner, partial(register_similarity, name, learner))
    return learner


LEARNERS = Registry[str, Learner]("metacbr.similarities", register_similarity)


def metric_by(name: str, cases: CaseBase) -> FittedMetric:
    """Return the metric that a user's learner makes of some cases."""
    try:
        learned = LEARNERS.everything()[name](cases)
        if np.ndim(learned) == 2:
            return _projecting(np.array(learned, dtype=np.float64), cases)
        plain = unweighted(cases, "range", "euclidean", "overlap", "far")
        return plain.weighted(as_weights(learned, cases.table), cases)
    except (Exception, SystemExit) as error:
        raise SimilarityError(
            f"The similarity {name!r} failed: {type(error).__name__}: {error}"
        ) from error


def _projecting(matrix: np.ndarray, cases: CaseBase) -> FittedMetric:
    if cases.has_missing_values or cases.table.nominal.any():
        raise InputError("A matrix needs attributes that are complete numbers.")
    if len(matrix) != len(cases.table.names) or not (matrix.size and np.isfinite(matrix).all()):
        raise InputError("A matrix needs a row of finite numbers for each attribute.")
    centre = cases.values.mean(axis=0, dtype=np.float64)
    rule = column_rule(matrix.shape[1])
    encodings = Fill(centre), Projection(centre, matrix)  # A query may lack a value.
    return FittedMetric(kernels.ROOT_OF_SQUARES, rule, None, encodings)
