"""Case bases as the plain numbers that scikit-learn's models take."""

from collections.abc import Iterator

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.similarity.scaling import (
    centred,
)


def encoded(cases: CaseBase, training: Ints, held_out: Ints) -> tuple[Floats, Floats]:
    """Return both parts with indicator columns, filled and range-scaled by the training part."""
    table = cases.table.take(training)
    known = table.indicators()
    return centred(known), centred(table.indicators(cases.values[held_out]), like=known)


def folds(size: int, count: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the training and held-out positions of a shuffled cross-validation."""
    order = np.random.default_rng(seed).permutation(size)
    for held_out in np.array_split(order, min(count, size)):
        yield np.setdiff1d(order, held_out), held_out
