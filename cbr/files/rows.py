"""Rows of text cells, held in Arrow arrays at a few bytes a cell and handed out by column."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from cbr.arrays import Array, Ints, Mask
from cbr.cases.cells.column import where
from cbr.limits import MOST_CASES, check_file_size, check_size

Row = list[str]

_CELLS_AT_ONCE = 2**16
_MOST_PASSES = 32  # Over the rows, to fetch every column.
_SHORT_CELL = 6  # Cells up to this mean length often repeat, so that codes take less room.
_SPARE_ROWS = 100  # For titles and headers, which the limit on cases does not count.


@dataclass(frozen=True)
class _Block:
    cells: pa.Array
    offsets: Array  # Where each row's cells start, and where the last row's end.

    @classmethod
    def of(cls, batch: pa.ListArray) -> "_Block":
        cells = batch.values
        if cells.nbytes < (_SHORT_CELL + 4) * len(cells):  # An offset takes 4 bytes.
            coded = cells.dictionary_encode()
            smallest = pa.from_numpy_dtype(np.min_scalar_type(-len(coded.dictionary) - 1))
            coded = coded.cast(pa.dictionary(smallest, pa.string()))
            cells = min(cells, coded, key=lambda each: each.nbytes)
        # A builder's spare room would stay with its buffers, so they are copied at their size.
        return cls(pa.concat_arrays([cells]), batch.offsets.to_numpy())

    def take(self, rows: Ints, columns: Ints) -> pa.Array:
        """Return these cells, column by column. Past the end of a row they are null."""
        places = self.offsets[rows] + columns[:, None]
        beyond = places >= self.offsets[rows + 1]
        taken = self.cells.take(pa.array(places.ravel(), mask=beyond.ravel()))
        return taken.dictionary_decode() if pa.types.is_dictionary(taken.type) else taken


class Rows:
    """Rows of any lengths.

    ``batches`` yields lists of strings. It is called again if cells are wanted after ``release``.
    ``widths`` counts each row's cells, and ``extents`` counts them up to the last that is filled.
    """

    def __init__(self, batches: Callable[[], Iterable[pa.ListArray]]) -> None:
        self._batches = batches
        blocks, widths, extents = [], [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        cases = cells = 0
        for batch in batches():
            widths.append(np.diff(batch.offsets.to_numpy()))
            extents.append(_extents(batch))
            cases, cells = cases + int(np.count_nonzero(extents[-1])), cells + len(batch.values)
            check_file_size(1, int(widths[-1].max()))
            if cases > _SPARE_ROWS:
                check_size(min(cases - _SPARE_ROWS, MOST_CASES + 1), cells // cases)
            blocks.append(_Block.of(batch))
        self._blocks = blocks
        pa.default_memory_pool().release_unused()
        self._firsts = np.cumsum([len(each) for each in widths])
        self.widths: Array = np.concatenate(widths)
        self.extents: Array = np.concatenate(extents)
        self._forget: list[Callable[[], None]] = []

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def _blocks(self) -> list[_Block]:
        return [_Block.of(batch) for batch in self._batches()]

    def release(self) -> None:
        """Give the cells' memory back."""
        vars(self).pop("_blocks", None)
        for forget in self._forget:
            forget()
        pa.default_memory_pool().release_unused()

    def cells(self, rows: ArrayLike, columns: ArrayLike) -> pa.Array:
        """Return the cells of some ascending rows in some columns, one column after another."""
        rows, columns = np.asarray(rows, dtype=np.int64), np.asarray(columns, dtype=np.int64)
        bounds = np.searchsorted(rows, self._firsts)
        parts = [
            self._blocks[at].take(rows[bounds[at] : bounds[at + 1]] - self._firsts[at], columns)
            for at in np.flatnonzero(np.diff(bounds))
        ]
        cells = pa.concat_arrays(parts or [pa.array([], pa.string())])
        if len(parts) < 2 or len(columns) < 2:
            return cells
        counts = np.diff(bounds)
        first, count = np.repeat(bounds[:-1], counts), np.repeat(counts, counts)
        in_first_column = first * len(columns) + np.arange(len(rows)) - first
        return cells.take((in_first_column + count * np.arange(len(columns))[:, None]).ravel())

    def sample(self, rows: Ints, columns: Sequence[int]) -> list[Row]:
        """Return some columns of some ascending rows. A cell past a row's end is empty."""
        coded = self.cells(rows, columns).fill_null("").dictionary_encode()
        cells = coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]
        return cells.reshape(len(columns), len(rows)).T.tolist()

    def row(self, at: int) -> Row:
        """Return one whole row."""
        return self.cells([at], np.arange(self.widths[at])).fill_null("").to_pylist()

    def filled(self, at: int) -> int:
        """Count the cells of a row that are not blank."""
        return int(is_filled(self.cells([at], np.arange(self.extents[at]))).sum())

    def columns(self, rows: Ints, width: int) -> list[Callable[[], pa.Array]]:
        """Return, for each column, a function that fetches its cells in these rows."""
        check_file_size(len(rows), width)
        together = max(1, _CELLS_AT_ONCE // len(rows), width // _MOST_PASSES)

        @lru_cache(maxsize=1)
        def window(first: int) -> pa.Array:
            return self.cells(rows, np.arange(first, min(first + together, width)))

        def column(at: int) -> pa.Array:
            return window(at - at % together).slice(at % together * len(rows), len(rows))

        self._forget.append(window.cache_clear)
        return [partial(column, at) for at in range(width)]


def batches_of(rows: Iterable[Sequence[str | None]]) -> Iterator[pa.ListArray]:
    """Yield rows that were split in Python as batches for ``Rows``."""
    batch, cells = [], 0
    for row in rows:
        batch.append(row)
        cells += len(row) + 1
        if cells >= _CELLS_AT_ONCE:
            yield pa.array(batch, pa.list_(pa.string()))
            batch, cells = [], 0
    if batch:
        yield pa.array(batch, pa.list_(pa.string()))


def is_filled(cells: pa.Array) -> Mask:
    """Say which cells hold more than spaces."""
    return where(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def _extents(batch: pa.ListArray) -> Array:
    offsets = batch.offsets.to_numpy()
    widths = np.diff(offsets)
    if widths.all() and is_filled(batch.values.take(offsets[1:] - 1)).all():
        return widths
    filled = is_filled(batch.values)
    reached = np.maximum.accumulate(np.append(0, filled * np.arange(1, len(filled) + 1)))
    return np.maximum(reached[offsets[1:]] - offsets[:-1], 0).astype(np.int32)
