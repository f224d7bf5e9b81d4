"""The distance kernels. They call each other, so numba's cache needs them in one file.

A search never holds more than a tile of distances. Points are packed into tiles of ``TILE``
neighbours in space. A tile is skipped when its bounding box is out of reach; otherwise it is
*screened* in float32, which gives a lower bound on each distance. Only the points that pass the
screen are measured in float64, and only those measurements decide an answer.
"""

from typing import NamedTuple

import numpy as np

from cbr.arrays import Array, Floats, Ints, Mask, Singles
from cbr.runtime.threads import approximate_kernel, inner_kernel, kernel

TILE = 256
UNROLL = 4
_HALVINGS = 6

# How the differences of the columns make a distance. For MATRIX, ``points`` is the distances.
ROOT_OF_SQUARES, SQUARES, SUM, MEAN_OF_PRESENT, MATRIX = range(5)

# The rows of a rule: a column's difference is min(|a - b| / SPAN, CAP), unless a value is missing.
SPAN, CAP, IF_MISSING, WEIGHT = range(4)


class Screen(NamedTuple):
    """How float32 coordinates bound the distance."""

    form: int
    caps: Singles  # The most that each column adds.
    uncapped: int  # This many leading columns need no cap.
    scale: float  # Turns a distance into the units of the screen.
    shift: float  # Bounds the error from rounding the coordinates.
    stretch: float  # Bounds the relative error from summing.
    tight: bool  # The screen is an upper bound too.


class Tiles(NamedTuple):
    """Points packed for screening."""

    rows: Ints
    values: Singles  # tile, column, point
    low: Singles  # tile, column
    high: Singles


def empty_lists(count: int, k: int) -> tuple[Ints, Floats]:
    """Return neighbour lists with nobody in them: row -1, at an infinite distance."""
    return np.full((count, k), -1, dtype=np.int64), np.full((count, k), np.inf)


@kernel
def _difference(a: float, b: float, span: float, cap: float, if_missing: float) -> float:
    delta = abs(a - b) / span
    delta = cap if delta > cap else delta
    return if_missing if np.isnan(delta) else delta


@kernel
def _finish(form: int, total: float, present: float) -> float:
    if form == ROOT_OF_SQUARES:
        return np.sqrt(total)
    if form == MEAN_OF_PRESENT:
        return total / present if present > 0 else 1.0
    return total


@inner_kernel
def _between(
    queries: Floats, query: int, points: Floats, stored: int, rule: Floats, form: int
) -> float:
    total = present = 0.0
    for column in range(points.shape[1]):
        a, b = queries[query, column], points[stored, column]
        delta = _difference(a, b, rule[SPAN, column], rule[CAP, column], rule[IF_MISSING, column])
        if form <= SQUARES:
            total += rule[WEIGHT, column] * (delta * delta)
        else:
            total += rule[WEIGHT, column] * delta
            present += 0.0 if np.isnan(a - b) else rule[WEIGHT, column]
    return _finish(form, total, present)


@kernel
def measure_pairs(
    points: Floats, rule: Floats, form: int, queries: Ints, stored: Ints, out: Floats
) -> None:
    """Fill ``out[i]`` with the distance from ``queries[i]`` to ``stored[i]``."""
    for i in range(len(queries)):
        same = queries[i] == stored[i]
        out[i] = 0.0 if same else _between(points, queries[i], points, stored[i], rule, form)


@kernel
def measure_block(
    points: Floats, rule: Floats, form: int, queries: Ints, stored: Ints, out: Floats
) -> None:
    """Fill ``out[i, j]``: the same steps as ``_between``, for a strip of j at a time."""
    strip = np.empty((points.shape[1], 64))
    total, present = np.empty(64), np.empty(64)
    for first in range(0, len(stored), 64):
        count = min(64, len(stored) - first)
        for j in range(count):
            for column in range(points.shape[1]):
                strip[column, j] = points[stored[first + j], column]
        for i in range(len(queries)):
            for j in range(count):
                total[j] = present[j] = 0.0
            for column in range(points.shape[1]):
                a, weight = points[queries[i], column], rule[WEIGHT, column]
                span, cap = rule[SPAN, column], rule[CAP, column]
                if_missing = rule[IF_MISSING, column]
                if form <= SQUARES:
                    for j in range(count):
                        delta = _difference(a, strip[column, j], span, cap, if_missing)
                        total[j] += weight * (delta * delta)
                else:
                    for j in range(count):
                        total[j] += weight * _difference(a, strip[column, j], span, cap, if_missing)
                        present[j] += 0.0 if np.isnan(a - strip[column, j]) else weight
            for j in range(count):
                same = queries[i] == stored[first + j]
                out[i, first + j] = 0.0 if same else _finish(form, total[j], present[j])


@kernel
def pack(coarse: Singles, rows: Ints, values: Singles, low: Singles, high: Singles) -> None:
    """Copy the rows into tiles, and box the values that are present."""
    for tile in range(len(values)):
        for column in range(coarse.shape[1]):
            low[tile, column], high[tile, column] = np.inf, -np.inf
        for slot in range(min(TILE, len(rows) - tile * TILE)):
            for column in range(coarse.shape[1]):
                value = coarse[rows[tile * TILE + slot], column]
                values[tile, column, slot] = value
                low[tile, column] = value if value < low[tile, column] else low[tile, column]
                high[tile, column] = value if value > high[tile, column] else high[tile, column]


@kernel
def _capped(term: np.float32, cap: np.float32) -> np.float32:
    return term if term < cap else cap  # A missing value is NaN, and takes the cap.


@inner_kernel
def _bound(screen: Screen, distance: float, side: float) -> np.float32:
    """Return the most (side 1) or least (side -1) that the screen can show for a distance."""
    if side < 0 and not screen.tight:
        return np.float32(-1)
    length = np.sqrt(distance * screen.scale) if screen.form == SQUARES else distance * screen.scale
    length = max(length + side * screen.shift, 0.0)
    value = length * length if screen.form <= SQUARES else length
    return np.float32(value * (1 + side * screen.stretch))


@approximate_kernel
def _screen(screen: Screen, asked: Tiles, at: int, held: Tiles, tile: int, out: Singles) -> None:
    """Fill ``out`` with the screen from the query at position ``at`` to each point of a tile."""
    for j in range(TILE):
        out[j] = 0
    block, slot, v = at // TILE, at % TILE, held.values
    for step in range(len(screen.caps) // UNROLL):
        c = step * UNROLL
        q0, q1 = asked.values[block, c, slot], asked.values[block, c + 1, slot]
        q2, q3 = asked.values[block, c + 2, slot], asked.values[block, c + 3, slot]
        m0, m1, m2, m3 = screen.caps[c], screen.caps[c + 1], screen.caps[c + 2], screen.caps[c + 3]
        if screen.form > SQUARES:
            for j in range(TILE):
                out[j] += (
                    _capped(abs(v[tile, c, j] - q0), m0)
                    + _capped(abs(v[tile, c + 1, j] - q1), m1)
                    + _capped(abs(v[tile, c + 2, j] - q2), m2)
                    + _capped(abs(v[tile, c + 3, j] - q3), m3)
                )
        elif c < screen.uncapped:
            for j in range(TILE):
                d0, d1 = v[tile, c, j] - q0, v[tile, c + 1, j] - q1
                d2, d3 = v[tile, c + 2, j] - q2, v[tile, c + 3, j] - q3
                out[j] = out[j] + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3
        else:
            for j in range(TILE):
                d0, d1 = v[tile, c, j] - q0, v[tile, c + 1, j] - q1
                d2, d3 = v[tile, c + 2, j] - q2, v[tile, c + 3, j] - q3
                out[j] += (
                    _capped(d0 * d0, m0)
                    + _capped(d1 * d1, m1)
                    + _capped(d2 * d2, m2)
                    + _capped(d3 * d3, m3)
                )


@kernel
def _box_term(form: int, below: np.float32, above: np.float32, cap: np.float32) -> np.float32:
    gap = below if below > above else above
    gap = gap if gap > 0 else np.float32(0)
    return _capped(gap * gap if form <= SQUARES else gap, cap)


@inner_kernel
def _between_boxes(screen: Screen, asked: Tiles, block: int, held: Tiles, tile: int) -> float:
    total = 0.0
    for c in range(len(screen.caps)):
        below = held.low[tile, c] - asked.high[block, c]
        above = asked.low[block, c] - held.high[tile, c]
        total += float(_box_term(screen.form, below, above, screen.caps[c]))
    return total


@inner_kernel
def _to_box(screen: Screen, asked: Tiles, block: int, held: Tiles, tile: int, out: Singles) -> None:
    """Fill ``out`` with the least screen that each query of a block can have in a tile."""
    count = min(TILE, len(asked.rows) - block * TILE)
    for i in range(count):
        out[i] = 0
    for c in range(len(screen.caps)):
        low, high, cap = held.low[tile, c], held.high[tile, c], screen.caps[c]
        for i in range(count):
            value = asked.values[block, c, i]
            out[i] += _box_term(screen.form, low - value, value - high, cap)


@inner_kernel
def _between_centres(asked: Tiles, block: int, held: Tiles, tile: int) -> float:
    total = 0.0
    for c in range(held.low.shape[1]):
        apart = held.low[tile, c] + held.high[tile, c] - asked.low[block, c] - asked.high[block, c]
        total += float(_capped(apart * apart, np.float32(1e30)))
    return total


@inner_kernel
def _next_tile(waiting: Ints, left: int, gaps: Floats, priority: Floats, reach: float) -> int:
    """Drop the tiles out of reach, move the most promising to the end, and count what is left."""
    kept = best = 0
    for place in range(left):
        if not gaps[waiting[place]] > reach:
            waiting[kept] = waiting[place]
            best = kept if priority[waiting[kept]] < priority[waiting[best]] else best
            kept += 1
    if kept:
        waiting[best], waiting[kept - 1] = waiting[kept - 1], waiting[best]
    return kept


@approximate_kernel
def _level_of_least(screens: Singles, size: int, count: int) -> np.float32:
    """Return a level with a few more than ``count`` of the first ``size`` screens below it."""
    low = high = np.float32(0)
    for j in range(size):
        high += screens[j]
    high /= np.float32(size)
    for _ in range(_HALVINGS):
        middle, below = np.float32(0.5) * (low + high), np.int32(0)
        for j in range(size):
            below = np.int32(below + (screens[j] < middle))
        low, high = (low, middle) if below > count else (middle, high)
    return high


@inner_kernel
def _insert(found: Ints, distances: Floats, at: int, row: int, length: float) -> bool:
    """Put a point in a sorted list if it belongs there. The lower row wins a tie."""
    place = last = found.shape[1] - 1
    if length > distances[at, last] or (
        length == distances[at, last] and 0 <= found[at, last] < row
    ):
        return False
    while place > 0 and (
        length < distances[at, place - 1]
        or (length == distances[at, place - 1] and not 0 <= found[at, place - 1] < row)
    ):
        found[at, place], distances[at, place] = found[at, place - 1], distances[at, place - 1]
        place -= 1
    found[at, place], distances[at, place] = row, length
    return True


@kernel
def compare_with_all(
    queries: Floats, points: Floats, rule: Floats, form: int, found: Ints, distances: Floats
) -> None:
    """Fill the lists of a few new queries, for which packing tiles would cost the most."""
    for at in range(len(queries)):
        for row in range(len(points)):
            _insert(found, distances, at, row, _between(queries, at, points, row, rule, form))


@kernel
def settle(
    points: Floats,
    rule: Floats,
    form: int,
    queries: Ints,
    among: Ints,
    found: Ints,
    distances: Floats,
) -> None:
    """Fill each query's list from its own row of ``among``, in which -1 is nobody."""
    for at, query in enumerate(queries):
        for row in among[at]:
            if row >= 0:
                _insert(found, distances, at, row, _between(points, query, points, row, rule, form))


@kernel
def find_nearest(
    points: Floats,
    rule: Floats,
    screen: Screen,
    asked: Tiles,
    held: Tiles,
    keys: Floats,
    tolerance: float,
    summary: Floats,
    start: int,
    stop: int,
    found: Ints,
    distances: Floats,
) -> None:
    """Fill the lists of the query blocks ``start:stop`` with their nearest held points.

    A point whose key is within ``tolerance`` of the query's is passed over. ``summary`` holds
    each tile's least key, greatest key and lowest row.
    """
    tiles, last = len(held.values), found.shape[1] - 1
    rough, floor = np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    limit = np.empty(TILE, np.float32)
    waiting, gaps, priority = np.empty(tiles, np.int64), np.empty(tiles), np.empty(tiles)
    words = np.empty(TILE // 8, np.uint64)
    passed: Array = words.view(np.uint8)
    for block in range(start, stop):
        count = min(TILE, len(asked.rows) - block * TILE)
        for i in range(count):
            limit[i] = np.inf
        for tile in range(tiles):
            waiting[tile], gaps[tile] = tile, _between_boxes(screen, asked, block, held, tile)
            priority[tile] = _between_centres(asked, block, held, tile)
        left = _next_tile(waiting, tiles, gaps, priority, np.inf)
        while left:
            tile = waiting[left - 1]
            _to_box(screen, asked, block, held, tile, floor)
            size = min(TILE, len(held.rows) - tile * TILE)
            for i in range(count):
                at = block * TILE + i
                query = asked.rows[at]
                key, reach = keys[query], limit[i]
                if (
                    floor[i] > reach
                    or max(key - summary[tile, 0], summary[tile, 1] - key) <= tolerance
                    or (distances[at, last] == 0 and summary[tile, 2] > found[at, last])
                ):
                    continue
                _screen(screen, asked, at, held, tile, rough)
                # While a list has room, every point enters. So the likeliest have a turn first.
                has_room = reach == np.inf
                level = _level_of_least(rough, size, last + 1) if has_room else np.float32(0)
                for turn in range(0 if has_room else 1, 2):
                    for j in range(TILE):
                        passed[j] = ((rough[j] < level) == (turn == 0)) & (not rough[j] > reach)
                    for word in range(TILE // 8):
                        if words[word] == 0:
                            continue
                        for j in range(word * 8, min(word * 8 + 8, size)):
                            if not passed[j] or rough[j] > reach:
                                continue
                            row = held.rows[tile * TILE + j]
                            if abs(keys[row] - key) <= tolerance:
                                continue
                            length = _between(points, query, points, row, rule, screen.form)
                            if _insert(found, distances, at, row, length):
                                reach = _bound(screen, distances[at, last], 1.0)
                limit[i] = reach
            widest = 0.0
            for i in range(count):
                widest = max(widest, limit[i])
            left = _next_tile(waiting, left - 1, gaps, priority, widest)


@kernel
def tiles_in_reach(screen: Screen, asked: Tiles, block: int, held: Tiles, radius: float) -> Mask:
    """Return which tiles can hold a point within ``radius`` of a query of the block."""
    reach = _bound(screen, radius, 1.0)
    indices = np.empty(len(held.values), np.bool_)
    for tile in range(len(indices)):
        indices[tile] = not _between_boxes(screen, asked, block, held, tile) > reach
    return indices


@kernel
def mark_within(
    points: Floats,
    rule: Floats,
    screen: Screen,
    asked: Tiles,
    block: int,
    radii: Floats,
    held: Tiles,
    tiles: Ints,
    inside: Mask,
) -> None:
    """Mark, for a block of queries, the points of ``tiles`` strictly within each one's radius."""
    rough, floor = np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    for place in range(len(tiles)):
        tile = tiles[place]
        size = min(TILE, len(held.rows) - tile * TILE)
        _to_box(screen, asked, block, held, tile, floor)
        for i in range(len(inside)):
            at = block * TILE + i
            surely, perhaps = _bound(screen, radii[at], -1.0), _bound(screen, radii[at], 1.0)
            if floor[i] > perhaps or radii[at] == 0:
                continue
            _screen(screen, asked, at, held, tile, rough)
            doubtful = False
            for j in range(size):
                inside[i, np.uint64(place * TILE + j)] = rough[j] < surely
                doubtful |= (not rough[j] < surely) & (not rough[j] > perhaps)
            for j in range(size if doubtful else 0):
                if not rough[j] < surely and not rough[j] > perhaps:
                    row = held.rows[tile * TILE + j]
                    length = _between(points, asked.rows[at], points, row, rule, screen.form)
                    inside[i, place * TILE + j] = length < radii[at]
