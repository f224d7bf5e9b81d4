"""A case base being measured, and the work that several of its measures share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.similarity.scaling import spread

_Value = TypeVar("_Value")

MOST_PAIRS = 200


class Undefined(Exception):
    """A measure has no value here. The message says why."""


@dataclass(eq=False)
class Subject:
    """The cases and the options. ``notes`` collects remarks on the measure under way."""

    cases: CaseBase
    seed: int
    overlap: str
    thresholds: tuple[float, float]
    notes: list[str] = field(default_factory=list)
    results: dict[object, tuple[Any, list[str]]] = field(default_factory=dict)

    def random(self) -> np.random.Generator:
        """Return a fresh generator, so that no measure depends on which others are asked for."""
        return np.random.default_rng(self.seed)

    def sample(self, rows: Ints, most: int, what: str = "cases") -> Ints:
        """Return the rows or, with a note, a seeded sample of them in the same order."""
        if len(rows) <= most:
            return rows
        self.notes.append(f"on a sample of {most:,} {what}")
        return np.sort(self.random().choice(rows, most, replace=False))

    @cached_property
    def values(self) -> Floats:
        """The attributes, for a measure that needs them."""
        if not self.cases.table.names:
            raise Undefined("it needs attributes, and these cases have only a similarity")
        return self.cases.values

    @cached_property
    def usable(self) -> Ints:
        """The attributes that are neither constant nor wholly missing."""
        return np.flatnonzero(spread(self.values) > 0)

    @cached_property
    def members(self) -> list[Ints]:
        """The positions of the cases of each class that occurs, in order of first appearance."""
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.bincount(self.codes).cumsum()[:-1])

    @cached_property
    def codes(self) -> Ints:
        """Each case's position in ``members``."""
        _, first, codes = np.unique(self.cases.codes, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[codes]

    def need_two_classes(self) -> None:
        """Give up on a measure that compares classes, if there is only one."""
        if len(self.members) < 2:
            raise Undefined("there is only one class")

    def pairs(self) -> list[tuple[Ints, Ints]]:
        """Return the members of each pair of classes, or of a sample of the pairs."""
        count = len(self.members)
        classes = self.sample(np.arange(count), 2 * MOST_PAIRS, "classes")
        pairs = list(combinations(classes, 2))
        chosen = self.sample(np.arange(len(pairs)), MOST_PAIRS, "class pairs")
        return [(self.members[pairs[at][0]], self.members[pairs[at][1]]) for at in chosen]

    def encoded(self, values: Floats, missing: float = 0) -> Floats:
        """Return values with an indicator column for each category."""
        try:
            return self.cases.table.indicators(values, missing)
        except InputError as error:
            raise Undefined("the attributes have too many categories to encode") from error


def shared(function: Callable[[Subject], _Value]) -> Callable[[Subject], _Value]:
    """Compute once for each subject, and repeat the notes to every measure that asks."""

    @wraps(function)
    def remembered(subject: Subject) -> _Value:
        if function not in subject.results:
            before = len(subject.notes)
            subject.results[function] = function(subject), subject.notes[before:]
        value, notes = subject.results[function]
        subject.notes += notes
        return value

    return remembered


def interpolate(subject: Subject, first: Ints, second: Ints, t: Floats) -> Floats:
    """Return points a share t along the way. A category or NaN is copied from one end."""
    a, b = subject.values[first], subject.values[second]
    between = a + t[:, None] * (b - a)
    copied = np.isnan(between) | subject.cases.table.nominal
    if copied.any():
        far_end = np.random.default_rng([subject.seed, 1]).random(a.shape) < t[:, None]
        between[copied] = np.where(far_end, b, a)[copied]
    return between


def points_within(subject: Subject, classes: list[Ints]) -> Floats:
    """Make as many points as each class has, each between two different cases of it."""
    random, firsts, seconds = subject.random(), [], []
    for members in classes:
        size = len(members)
        first = random.integers(size, size=size)
        firsts.append(members[first])
        seconds.append(members[(first + random.integers(1, max(size, 2), size=size)) % size])
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    return interpolate(subject, first, second, random.random(len(first)))


def nearest_to_points(subject: Subject, points: Floats) -> Ints:
    """Return the nearest case to each made-up point."""
    if not subject.cases.measures_values:
        raise Undefined("it measures made-up points, which needs a built-in metric")
    return subject.cases.retrieve_values(points, 1)[0][:, 0]
