"""JSON Lines: one object to a line, whose keys are the columns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from cbr.arrays import Ints, Mask
from cbr.cases.cells.column import VECTOR, Column, Value
from cbr.cases.vectors import is_vector
from cbr.errors import InputError
from cbr.files.formats import typed
from cbr.files.grid import TARGET_NAMES, Grid, NewColumn, Original
from cbr.files.source import Source
from cbr.files.text import Change, Text, deletions
from cbr.limits import check_file_size, check_sparse_size

SUFFIXES = (".jsonl", ".ndjson")

Path = tuple[str, ...]  # A key, after those of the objects around it.

_START = re.compile(r'\s*\[?\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:')
_SPACE = re.compile(r"[\s:,]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder()


def is_json_lines(source: Source) -> bool:
    """Say whether the name says so, or the file starts as a JSON object does."""
    return source.suffix in SUFFIXES or bool(_START.match("".join(source.text.head(5))))


def read_json_lines(source: Source) -> Grid:
    """Read each key as a column. An object gives one for each of its own, such as meta.label."""
    text, stored = source.text, 0
    lines: list[int] = []
    found: dict[Path, list[Any]] = defaultdict(list)
    for at, line in enumerate(text.lines()):
        if not line.strip():
            continue
        for path, cell in _flattened(_object_in(line, at), ()):
            cells = found[path]
            if len(cells) < len(lines):
                check_sparse_size(len(lines), len(found), stored)
                cells.extend([None] * (len(lines) - len(cells)))
            cells.append(_compact(cell))
            stored += 1
        lines.append(at)
        check_file_size(len(lines), len(found))
    check_sparse_size(len(lines), len(found), stored)
    # A key that the first line lacks is optional, so it must not pass for the target.
    paths = sorted(found, key=lambda path: found[path][0] is not None)
    named = [at for at, path in enumerate(paths) if path[-1].lower() in TARGET_NAMES]
    return Grid(
        format="jsonl",
        columns=[
            _column(".".join(path), at, found[path] + [None] * (len(lines) - len(found[path])))
            for at, path in enumerate(paths)
        ],
        lines=np.array(lines) + 1,
        original=_JsonLines(text, np.array(lines), paths),
        target=named[0] if len(named) == 1 else None,
    )


def json_lines_bytes(columns: Sequence[NewColumn], title: str) -> bytes:
    """Return a new file of these columns."""
    typed.check_distinct([column.name for column in columns])
    written = [
        [f"{_written(column.name)}: {_written(cell, column.kind)}" for cell in column.cells]
        for column in columns
    ]
    return "".join(f"{{{', '.join(row)}}}\n" for row in zip(*written, strict=True)).encode()


def _written(cell: Any, kind: str = "") -> str:
    return (typed.as_json(cell) if kind == VECTOR else None) or json.dumps(cell, ensure_ascii=False)


def _object_in(line: str, at: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = re.sub(r": line \d+ (column \d+).*", r", \1", str(error))
        raise InputError(
            f"Line {at + 1} is not a whole JSON object ({reason}). JSON Lines has one object to a "
            "line: correct it, or check that the export finished."
        ) from error
    if not isinstance(record, dict):
        raise InputError(
            f"Line {at + 1} is not a JSON object. Write one object to a line, as pandas does with "
            "to_json(orient='records', lines=True)."
        )
    return record


def _flattened(record: dict[str, Any], above: Path) -> Iterator[tuple[Path, Any]]:
    for key, cell in record.items():
        if isinstance(cell, dict):
            yield from _flattened(cell, (*above, key))
        else:
            yield (*above, key), cell


def _compact(cell: Any) -> Any:
    """Return a vector as an array, and text without the half of a character that JSON allows."""
    if isinstance(cell, str):
        return cell if cell.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", cell)
    if isinstance(cell, list) and is_vector(cell):
        with suppress(ValueError):
            if (vector := np.array(cell)).dtype.kind in "fi":
                return vector
    return cell


def _column(name: str, position: int, cells: list[Any]) -> Column:
    kinds = set(map(type, cells)) - {type(None)}
    vectors = [cell for cell in cells if is_vector(cell)] if kinds & {np.ndarray, list} else []
    if 2 * len(vectors) >= sum(cell is not None for cell in cells) > 0:
        are_whole = all(np.asarray(each).dtype.kind == "i" for each in islice(vectors, 100))
        return typed.vector_column(name, position, lambda: cells, are_whole)
    if kinds & {np.ndarray, list}:
        return typed.unusable_column(name, position, lambda: cells)
    array = typed.as_array(cells)
    if array.type == pa.string() and kinds - {str}:
        array = pa.array(map(typed.as_json, cells), pa.string())
        are_numbers = np.array([type(cell) in (int, float) for cell in cells])
        return Column(name, position, lambda: array, plain=are_numbers)
    return typed.typed_column(name, position, array.type, lambda: array)


@dataclass(frozen=True, repr=False)
class _JsonLines(Original):
    text: Text
    lines: Ints
    paths: list[Path]

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        path = self.paths[column.position]
        replaced = (self._changed(self.lines[at], path, cells[at]) for at in sorted(cells))
        return self.text.changed(deletions(self.lines, self.lines + 1, kept), replaced)

    def extended(self, name: str, cells: Sequence[Value]) -> bytes:
        pairs = zip(self.lines.tolist(), cells, strict=True)
        return self.text.changed(self._changed(line, (name,), cell) for line, cell in pairs)

    def _changed(self, line: int, path: Path, cell: Value) -> Change:
        record = self.text.between(line, line + 1)
        return Change(line, line + 1, _with_value(record, record.index("{"), path, cell))


def _with_value(record: str, start: int, path: Path, cell: Any) -> str:
    """Set one value in the object at ``start``, and leave every other character as it is."""
    spans, end = {}, start + 1
    while record[at := _after_space(record, end)] != "}":
        key, end = _DECODER.raw_decode(record, at)
        at = _after_space(record, end)
        end = _DECODER.raw_decode(record, at)[1]
        spans[key] = at, end
    if path[1:] and path[0] in spans and record[spans[path[0]][0]] == "{":
        return _with_value(record, spans[path[0]][0], path[1:], cell)
    for key in reversed(path[1:]):
        cell = {key: cell}
    if path[0] in spans:
        at, end = spans[path[0]]
        return record[:at] + _written(cell) + record[end:]
    entry = f"{', ' * bool(spans)}{_written(path[0])}: {_written(cell)}"
    return record[:end] + entry + record[end:]


def _after_space(record: str, at: int) -> int:
    match = _SPACE.match(record, at)
    return match.end() if match else at
