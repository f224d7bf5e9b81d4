"""Who is near whom in a case base: worked out once, and shared by every measure and editor."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles, frozen
from cbr.errors import whole_number
from cbr.search import lists
from cbr.search.kernels import MATRIX
from cbr.search.space import Space
from cbr.search.spanning import Tree, spanning_tree

# Lists are this long at least, so that most still have k neighbours after cases are deleted.
LIST_LENGTH = 16
_LIKELY_TO_HOLD_A_FRIEND = 3


class Neighbourhood:
    """Lazy, exact neighbour queries over some points of a space.

    Cases are named by their position, from 0. Equal distances go to the lower position, and a
    case is never its own neighbour. An *enemy* is a case whose target differs by more than the
    tolerance, which is 0 for classes.
    """

    def __init__(self, space: Space, members: Ints, targets: Floats, tolerance: float) -> None:
        self.space = space
        self.members = members  # Ascending rows of the space.
        self._targets = targets
        self._tolerance = tolerance
        self._indices = np.empty((len(members), 0), dtype=np.int64)
        self._distances = np.empty((len(members), 0))
        self._enemy = np.full(len(members), -1)  # -1 until it is found.
        self._radius = np.full(len(members), np.inf)

    def __len__(self) -> int:
        return len(self.members)

    def subset(self, kept: Ints) -> "Neighbourhood":
        """Return the neighbourhood of some cases, reusing what is known here."""
        part = Neighbourhood(self.space, self.members[kept], self._targets[kept], self._tolerance)
        renamed = np.full(len(self) + 1, -1)
        renamed[kept] = np.arange(len(kept))
        part._indices, part._distances = lists.narrow(self._indices, self._distances, kept, renamed)
        part._enemy = renamed[self._enemy[kept]]
        part._radius = np.where(part._enemy >= 0, self._radius[kept], np.inf)
        return part

    def graph(self, k: int) -> tuple[Ints, Floats]:
        """Return each case's min(k, n - 1) nearest others and their distances, nearest first."""
        k = min(whole_number("k", k, 0), max(len(self) - 1, 0))
        everyone = np.arange(len(self))
        if k > self._indices.shape[1]:
            length = min(max(k, LIST_LENGTH), len(self) - 1)
            self._indices, self._distances = self.search(everyone, everyone, length)
        elif k and len(short := np.flatnonzero(self._indices[:, k - 1] < 0)):
            indices, distances = self.search(short, everyone, self._indices.shape[1])
            self._distances[short], self._indices[short] = distances, indices
        return self._indices[:, :k].copy(), self._distances[:, :k].copy()

    def known_lists(self, k: int) -> Ints:
        """Return lists at least as long as ``graph(k)`` gives; past that they may end in -1."""
        self.graph(k)
        return self._indices.copy()

    def search(
        self, queries: Ints, among: Ints, k: int, groups: Ints | None = None
    ) -> tuple[Ints, Floats]:
        """Return each query's k nearest of ``among``. Short lists end in -1 at infinity.

        With a group for each case, those of the query's own group are passed over.
        """
        keys = None if groups is None else self._as_keys(groups)
        found, distances = self.space.nearest(self.members[queries], self.members[among], k, keys)
        return self._positions[found], distances

    def distances(self, queries: Ints, stored: Ints) -> Floats:
        """Return the block of distances from each query to each stored case."""
        return self.space.distances(self.members[queries], self.members[stored])

    def rough_distances(self, stored: Ints, queries: Ints) -> Singles:
        """As ``Space.rough_distances``."""
        return self.space.rough_distances(self.members[stored], self.members[queries])

    def distances_to(self, stored: int) -> Floats:
        """Return the distance from every case to one stored case."""
        row = self.members[stored : stored + 1]
        if self.space.form == MATRIX:
            return self.space.points[self.members, row[0]]
        return self.space.distances(row, self.members)[0]  # Built-in metrics are symmetric.

    def pair_distances(self, queries: Ints, stored: Ints) -> Floats:
        """Return the distance from each query to the stored case in the same position."""
        return self.space.pair_distances(self.members[queries], self.members[stored])

    def enemies(self) -> tuple[Ints, Floats]:
        """Return each case's nearest enemy and its distance: -1 and infinity if it has none."""
        return self._enemies

    def friend_distances(self) -> Floats:
        """Return how far each case's nearest of the same target is: infinitely, if it has none."""
        indices, distances = self.graph(_LIKELY_TO_HOLD_A_FRIEND)
        is_friend = self._targets[indices] == self._targets[:, None]
        nearest = np.where(is_friend, distances, np.inf).min(axis=1)
        for target in np.unique(self._targets[np.isinf(nearest)]):
            members = np.flatnonzero(self._targets == target)
            unlisted = members[np.isinf(nearest[members])]
            nearest[unlisted] = self.search(unlisted, members, 1)[1][:, 0]
        return nearest

    def local_sets(
        self, queries: Ints | None = None, among: Ints | None = None
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """Stream ``(queries, cases, inside)``: who is strictly nearer than each one's enemy.

        A case is not in its own set. Each query is in one block, which leaves out only cases that
        are in none of its sets.
        """
        queries = np.arange(len(self)) if queries is None else queries
        return self.within(queries, self.enemies()[1][queries], among)

    def within(
        self, queries: Ints, radii: Floats, among: Ints | None = None
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """As ``local_sets``, with one radius of the caller's for each query."""
        stored = self.members if among is None else self.members[among]
        for rows, columns, inside in self.space.within(self.members[queries], radii, stored):
            yield self._positions[rows], self._positions[columns], inside

    def local_set_counts(self) -> tuple[Ints, Ints]:
        """Return the size of each case's local set, and how many local sets hold it."""
        return self._local_set_counts

    def spanning_tree(self, order: Ints | None = None) -> Tree:
        """Return a minimum spanning tree. Ties go to the cases that come first in ``order``."""
        if order is None or not self._tree.tied:
            return self._tree
        space = self._symmetric_space
        rows = self.members[order]
        points = space.points[np.ix_(rows, rows)] if space.form == MATRIX else space.points[rows]
        shuffled = Space(points, space.rule, space.form)
        tree = Neighbourhood(shuffled, np.arange(len(rows)), self._targets[order], 0)._tree
        return tree._replace(first=order[tree.first], second=order[tree.second])

    def largest_distance(self) -> float:
        """Return the largest distance between two cases."""
        everyone = np.arange(len(self))
        blocks = np.array_split(everyone, max(1, len(self) ** 2 // 2**22))
        return max(float(self.distances(block, everyone).max(initial=0)) for block in blocks)

    @cached_property
    def _positions(self) -> Ints:
        positions = np.full(len(self.space) + 1, -1)  # The extra place maps -1 to itself.
        positions[self.members] = np.arange(len(self))
        return positions

    def _as_keys(self, values: Floats | Ints) -> Floats:
        keys = np.zeros(len(self.space))
        keys[self.members] = values
        return keys

    def _nearest_unlike(
        self, queries: Ints, keys: Floats | Ints, tolerance: float, k: int
    ) -> tuple[Ints, Floats]:
        rows = self.members[queries]
        found, distances = self.space.nearest(rows, self.members, k, self._as_keys(keys), tolerance)
        return self._positions[found], distances

    @cached_property
    def _enemies(self) -> tuple[Ints, Floats]:
        enemy, radius, indices = self._enemy, self._radius, self._indices
        if indices.size:
            unlike = np.abs(self._targets[indices] - self._targets[:, None]) > self._tolerance
            unlike &= indices >= 0
            rows = np.flatnonzero(unlike.any(axis=1))
            first = unlike[rows].argmax(axis=1)
            radius[rows], enemy[rows] = self._distances[rows, first], indices[rows, first]
        rest = np.flatnonzero(enemy < 0)
        found, distances = self._nearest_unlike(rest, self._targets, self._tolerance, 1)
        radius[rest], enemy[rest] = distances[:, 0], found[:, 0]
        return frozen(enemy.copy()), frozen(radius.copy())

    @cached_property
    def _local_set_counts(self) -> tuple[Ints, Ints]:
        radius = self.enemies()[1]
        # A list that reaches the enemy already holds the whole local set.
        listed = np.any((self._distances >= radius[:, None]) & (self._indices >= 0), axis=1)
        members = (self._distances < radius[:, None]) & listed[:, None]
        sizes, holders = (
            members.sum(axis=1),
            np.bincount(self._indices[members], minlength=len(self)),
        )
        for queries, cases, inside in self.local_sets(np.flatnonzero(~listed)):
            sizes[queries], held = lists.tally(inside)
            holders[cases] += held
        return frozen(sizes), frozen(holders)

    @cached_property
    def _symmetric_space(self) -> Space:
        points = self.space.points
        if self.space.form != MATRIX or np.array_equal(points, points.T):
            return self.space
        return Space.of_matrix((points + points.T) / 2)

    @cached_property
    def _tree(self) -> Tree:
        if self._symmetric_space is not self.space:
            return Neighbourhood(self._symmetric_space, self.members, self._targets, 0)._tree
        return spanning_tree(
            *self.graph(LIST_LENGTH),
            lambda queries, components: self._nearest_unlike(queries, components, 0, 2),
        )
