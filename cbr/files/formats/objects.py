"""Records that are objects, as in JSON and YAML. Their keys are the columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from cbr.arrays import Ints, Mask
from cbr.cases.cells.column import Column, Value
from cbr.cases.vectors import is_vector
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.excerpt import Excerpt
from cbr.files.formats import typed
from cbr.files.grid import TARGET_NAMES, Address, Grid, NewColumns, Original, Syntax, no_cases
from cbr.limits import check_file_size, check_sparse_size

Path = tuple[str, ...]  # A key, after those of the objects around it.

_SURROGATE = re.compile("[\ud800-\udfff]")
_NEARLY_ALL = 0.9


def grid_of_objects(
    format: str, objects: Iterable[dict[Any, Any]], lines: Ints, original: Original
) -> Grid:
    """Read each key as a column. An object gives one for each of its own, such as meta.label."""
    found: dict[Path, list[Any]] = defaultdict(list)
    lasts: Counter[Path] = Counter()
    in_first: set[Path] = set()
    stored = 0
    for row, record in enumerate(objects):
        path: Path = ()
        for path, cell in _flattened(record, ()):
            cells = found[path]
            if len(cells) < row:
                check_sparse_size(row, len(found), stored)
                cells.extend([None] * (row - len(cells)))
            cells.append(_compact(cell))
            stored += 1
        lasts[path] += 1
        in_first = in_first or set(found)
        check_file_size(row + 1, len(found))
    check_sparse_size(len(lines), len(found), stored)
    parents = {path[:size] for path in found for size in range(1, len(path))}
    paths = [x for x in found if x not in parents or any(cell is not None for cell in found[x])]
    if not paths:
        raise no_cases()
    # The last key is the target, unless it is an optional one that the first record lacks.
    paths.sort(key=lambda path: (lasts[path] >= _NEARLY_ALL * len(lines), path in in_first))
    columns = [
        _column(path, at, found[path] + [None] * (len(lines) - len(found[path])))
        for at, path in enumerate(paths)
    ]
    named = [at for at, path in enumerate(paths) if path[-1].lower() in TARGET_NAMES]
    return Grid(
        format=format,
        columns=typed.checked(columns),
        lines=lines,
        original=original,
        target=named[0] if len(named) == 1 else None,
        has_optional_columns=True,
    )


def grid_of_document(format: str, document: Any, lines: Sequence[int], original: Original) -> Grid:
    """Read a list of records, or a mapping from keys to records, whose keys are the ids."""
    records = list(document.values()) if isinstance(document, dict) else document
    if not (isinstance(records, list) and all(isinstance(each, dict) for each in records)):
        raise InputError(
            "It is neither a list of records nor a mapping from keys to records. Save the cases "
            "alone, each as an object, as pandas does with to_json(orient='records')."
        )
    if isinstance(document, dict) and _are_columns(records):
        raise InputError(
            "It maps each column to its values, and not each key to a record. Save it with "
            "to_json(orient='records')."
        )
    if len(records) != len(lines):
        raise InputError("Two of its records have the same key. Give each its own.")
    grid = grid_of_objects(format, records, np.array(lines), original)
    if isinstance(document, dict):
        name = "key" if any(each.name == "id" for each in grid.columns) else "id"
        grid.columns.insert(0, _column((name,), -1, list(document)))
        grid.columns[0].is_index = True
        grid.target = None if grid.target is None else grid.target + 1
    return grid


@dataclass(frozen=True, repr=False)
class Document(Original):
    """A file that is one list or mapping, cut into the texts of its records."""

    syntax: Syntax
    records: list[str]
    obstacle: str = ""  # Why the records cannot be parted from each other.

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        self.check_editable()
        records = list(self.records)
        for row, cell in cells.items():
            records[row] = self.syntax.replaced(records[row], Address.of(column), cell)
        return self.syntax.joined([records[row] for row in np.flatnonzero(kept)])

    def extended(self, new: NewColumns) -> bytes:
        self.check_editable()
        records = [self.syntax.appended(each, new, row) for row, each in enumerate(self.records)]
        return self.syntax.joined(records)

    def spelled(self, rows: Ints) -> tuple[Syntax, list[str]] | None:
        return None if self.obstacle else (self.syntax, [self.records[row] for row in rows])

    def check_editable(self) -> None:
        if self.obstacle:
            raise InputError(self.obstacle)

    def check_extensible(self, count: int) -> None:
        self.check_editable()


def objects_in(excerpts: Sequence[Excerpt]) -> list[dict[Any, Any]]:
    """Return records as objects. Those that were given as such keep their own keys and nesting."""
    objects = []
    for excerpt in excerpts:
        names = excerpt.table.column_names
        if entries := _entries(excerpt):
            objects += [x if key is None else {names[0]: key, **x} for key, x in entries]
        else:
            typed.check_distinct(names)
            rows = zip(*map(tables.values_in, excerpt.table.columns), strict=True)
            objects += [dict(zip(names, row, strict=True)) for row in rows]
    return objects


def document_of(excerpts: Sequence[Excerpt]) -> list[Any] | dict[Any, Any]:
    """Return records as a mapping if each was given under a key of its own, and else as a list."""
    keyed = dict(entry for excerpt in excerpts for entry in _entries(excerpt))
    are_keyed = None not in keyed and 0 < len(keyed) == sum(map(len, excerpts))
    return keyed if are_keyed else objects_in(excerpts)


def _entries(excerpt: Excerpt) -> list[tuple[Any, dict[Any, Any]]]:
    return list(filter(None, map(excerpt.syntax.entry, excerpt.spelled))) if excerpt.syntax else []


def _are_columns(records: list[dict[Any, Any]]) -> bool:
    """Say whether these are what pandas writes by default: for each column, its rows by index."""
    if len(records) < 2 or any(each.keys() != records[0].keys() for each in records):
        return False
    are_texts = [{isinstance(x, str) for x in each.values() if x is not None} for each in records]
    differ_by_record = {True} in are_texts and {False} in are_texts
    are_numbered = all(str(key).isdecimal() for key in records[0])
    return are_numbered or (differ_by_record and {True, False} not in are_texts)


def _flattened(record: dict[Any, Any], above: Path) -> Iterator[tuple[Path, Any]]:
    for key, cell in record.items():
        if isinstance(cell, dict):
            yield from _flattened(cell, (*above, str(key)))
        else:
            yield (*above, str(key)), cell


def _compact(cell: Any) -> Any:
    """Return a vector as an array, and text without the half of a character that JSON allows."""
    if isinstance(cell, str):
        return cell if cell.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", cell)
    if isinstance(cell, list) and is_vector(cell):
        with suppress(ValueError):
            if (vector := np.array(cell)).dtype.kind in "fi":
                return vector
    return cell if isinstance(cell, int | float | list) else tables.plain(cell)


def _column(path: Path, position: int, cells: list[Any]) -> Column:
    name, kinds = ".".join(path), set(map(type, cells)) - {type(None)}
    has_lists = bool(kinds & {np.ndarray, list})
    vectors = [cell for cell in cells if is_vector(cell)] if has_lists else []
    if 2 * len(vectors) >= sum(cell is not None for cell in cells) > 0:
        are_whole = all(np.asarray(each).dtype.kind == "i" for each in islice(vectors, 100))
        column = typed.vector_column(name, position, lambda: cells, are_whole)
    elif has_lists:
        column = typed.unusable_column(name, position, lambda: cells)
    else:
        array = tables.array_of(cells)
        column = typed.typed_column(name, position, array.type, lambda: array)
        if array.type == pa.string() and kinds - {str}:
            are_numbers = np.array([type(cell) in (int, float) for cell in cells])
            column = Column(name, position, lambda: array, plain=are_numbers)
    if has_lists:
        column.given = lambda rows: tables.array_of([cells[row] for row in rows])
    column.path = path
    return column
