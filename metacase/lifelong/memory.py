"""The cases that are remembered as evidence, whether or not they are served."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.runtime.threads import kernel

# Ages are counted in steps. A batch is one step, or its share of one if it is smaller than this.
LEAST_STEP = 100
_SAVED_FOR_EACH_CLASS = 10  # So that a rare class is not forgotten.


@dataclass(frozen=True, eq=False, kw_only=True)
class Memory:
    """Cases in order of arrival. A *row* is a place here, which changes as cases are forgotten."""

    positions: Ints  # Among all the cases that ever arrived.
    values: Floats
    targets: Floats  # A number, or the code of a class.
    ticks: Ints  # When the case's batch ended, in hundredths of a step.
    lots: Floats  # A random order within a batch, whose rows may well be sorted by class.
    pinned: Mask
    ids: Array
    records: Array  # As they were written in a file, or None.

    def __len__(self) -> int:
        return len(self.positions)

    @classmethod
    def empty(cls, attributes: int) -> Self:
        """Return a memory of no cases."""
        return cls(
            positions=np.empty(0, np.int64),
            values=np.empty((0, attributes)),
            targets=np.empty(0),
            ticks=np.empty(0, np.int64),
            lots=np.empty(0),
            pinned=np.empty(0, bool),
            ids=np.empty(0, object),
            records=np.empty(0, object),
        )

    def take(self, rows: Ints) -> Self:
        """Return the cases in some rows."""
        return type(self)(**{name: getattr(self, name).take(rows, axis=0) for name in _COLUMNS})

    def with_columns(self, **columns: Array) -> Self:
        """Return the cases with some of their fields replaced."""
        return replace(self, **columns)

    def followed_by(self, batch: Self) -> Self:
        """Return these cases, and then the batch."""
        parts = {name: (getattr(self, name), getattr(batch, name)) for name in _COLUMNS}
        return type(self)(**{name: np.concatenate(pair) for name, pair in parts.items()})

    def ages(self) -> Floats:
        """Return how many steps ago each case came. The newest batch has age 0."""
        return (self.ticks[-1] - self.ticks) / LEAST_STEP

    def newest(self, count: int) -> Ints:
        """Return the ascending rows of so many of the newest cases, parting a batch by lot."""
        if count >= len(self):
            return np.arange(len(self))
        tick = self.ticks[len(self) - count]
        start, stop = np.searchsorted(self.ticks, [tick, tick + 1])
        drawn = np.argsort(self.lots[start:stop])[: count - (len(self) - stop)]
        return np.concatenate([start + np.sort(drawn), np.arange(stop, len(self))])

    def lasting(self, limit: int, held: Mask, classes: Ints) -> Mask:
        """Return the ``limit`` cases to go on remembering.

        Those that are ``held`` come first, then the last few of each class, then the newest.
        """
        lasting = np.ones(len(self), dtype=bool)
        if len(self) > limit:
            oldest_first = np.argsort(self.ticks - self.lots, kind="stable")
            order = oldest_first[~held[oldest_first]]
            later = np.bincount(classes)[classes[order]] - 1 - turns(classes[order])
            order = order[np.argsort(later < _SAVED_FOR_EACH_CLASS, kind="stable")]
            lasting[order[: len(self) - limit]] = False
        return lasting


def is_among(positions: Ints, ascending: Ints) -> Mask:
    """As ``numpy.isin``, and several times quicker for a few hundred."""
    return ascending.searchsorted(positions, "right") > ascending.searchsorted(positions)


@kernel
def turns(classes: Ints) -> Ints:
    """Return how many earlier cases have the class of each."""
    earlier = np.zeros(classes.max() + 1 if len(classes) else 0, np.int64)
    counts = np.empty(len(classes), np.int64)
    for at, code in enumerate(classes):
        counts[at] = earlier[code]
        earlier[code] += 1
    return counts


_COLUMNS = tuple(field.name for field in fields(Memory))
