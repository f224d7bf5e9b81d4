"""JSON Lines, with one object to a line, and whole JSON files."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cbr.cases.cells.column import Value
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.excerpt import Excerpt
from cbr.files.formats import objects
from cbr.files.formats.lines import LinesFile
from cbr.files.grid import Address, Grid, Syntax, no_cases
from cbr.files.source import Source
from cbr.files.text import line_numbers

LINES_SUFFIXES = (".jsonl", ".ndjson")
LINES, LIST, MAPPING = "lines", "list", "mapping"

_START = re.compile(r'\s*\[?\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:')
_SPACE = re.compile(r"[\s:,\ufeff]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """An item of a list, or an entry of an object, and where it is in the text."""

    key: str | None
    start: int
    value_start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Json(Syntax):
    """A record is an object, after its key if the file is a mapping."""

    container: str

    def replaced(self, record: str, address: Address, cell: Value) -> str:
        start = _after_space(record, 0)
        if self.container == MAPPING:
            start = _after_space(record, _DECODER.raw_decode(record, start)[1])
        return _with_value(record, start, address.path, cell)

    def entry(self, record: str) -> tuple[Any, dict[Any, Any]]:
        if self.container == MAPPING:
            return next(iter(json.loads(f"{{{record}}}").items()))
        return None, json.loads(record)


def is_json(source: Source) -> bool:
    """Say whether the name says so, or the file starts as JSON records do."""
    return source.suffix in (*LINES_SUFFIXES, ".json") or bool(_START.match(source.beginning))


def read_json(source: Source) -> Grid:
    """Read one object to a line, or else the whole file as a list or a mapping of records."""
    if _is_by_lines(source):
        text = source.text
        lines = np.flatnonzero([bool(line.strip()) for line in text.lines()])
        records = (_object_in(line, at) for at, line in enumerate(text.lines()) if line.strip())
        syntax = Json(container=LINES, **text.framing(lines[0]))
        original = LinesFile(text, lines, lines + 1, syntax)
        return objects.grid_of_objects("jsonl", records, lines + 1, original)
    whole = source.decoded()
    try:
        document = json.loads(whole.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"It is not whole JSON ({error}). Correct it, or check that the export finished."
        ) from error
    members = (
        list(_members(whole, _after_space(whole, 0))) if isinstance(document, list | dict) else []
    )
    if not members:
        raise no_cases()
    syntax = Json(
        container=MAPPING if isinstance(document, dict) else LIST,
        head=whole[: members[0].start],
        glue=whole[members[0].end : members[1].start] if members[1:] else ",\n",
        tail=whole[members[-1].end :],
        codec=source.codec,
    )
    in_parts = objects.Document(syntax, [whole[each.start : each.end] for each in members])
    starts = line_numbers(whole, [each.start for each in members])
    grid = objects.grid_of_document("json", document, starts, in_parts)
    if len(set(starts)) < len(starts):
        grid.lines, grid.unit = np.arange(len(starts)) + 1, "record {}"
    return grid


def json_lines_bytes(excerpts: Sequence[Excerpt], title: str) -> bytes:
    """Return a new file with one object to a line."""
    return "".join(f"{_written(each)}\n" for each in objects.objects_in(excerpts)).encode()


def json_bytes(excerpts: Sequence[Excerpt], title: str) -> bytes:
    """Return a new file that is a list or a mapping, with one record to a line."""
    document = objects.document_of(excerpts)
    if isinstance(document, dict):
        records = (f"{_written(str(key))}: {_written(each)}" for key, each in document.items())
        return ("{\n" + ",\n".join(records) + "\n}\n").encode()
    return ("[\n" + ",\n".join(map(_written, document)) + "\n]\n").encode()


def _is_by_lines(source: Source) -> bool:
    """Say whether the first line is a whole record. Many such files end in .json too."""
    if source.beginning.lstrip().startswith("["):
        return False
    if source.suffix in LINES_SUFFIXES:
        return True
    line, _, rest = source.decoded().lstrip("\ufeff \r\n").partition("\n")
    try:
        first = json.loads(line)
    except (ValueError, RecursionError):
        return False
    values = first.values() if isinstance(first, dict) else ()
    is_a_container = all(isinstance(x, dict) for x in values) or any(
        isinstance(x, list) and x and isinstance(x[0], dict | list) for x in values
    )
    return bool(rest.strip()) or not is_a_container


def _written(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False, default=tables.plain)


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


def _members(text: str, opening: int) -> Iterator[_Member]:
    """Yield the members of the valid list or object that opens here."""
    end = opening + 1
    while text[start := _after_space(text, end)] not in "]}":
        key, value_start = None, start
        if text[opening] == "{":
            key, end = _DECODER.raw_decode(text, start)
            value_start = _after_space(text, end)
        end = _DECODER.raw_decode(text, value_start)[1]
        yield _Member(key, start, value_start, end)


def _with_value(record: str, opening: int, path: Sequence[str], cell: Any) -> str:
    """Set one value in the object that opens here, and leave every other character as it is."""
    members = list(_members(record, opening))
    old = {each.key: each for each in members}.get(path[0])
    if old and path[1:] and record[old.value_start] == "{":
        return _with_value(record, old.value_start, path[1:], cell)
    if old and record[old.value_start] == "[":
        cell = tables.as_list(cell)
    for key in reversed(path[1:]):
        cell = {key: cell}
    if old:
        return record[: old.value_start] + _written(cell) + record[old.end :]
    end = members[-1].end if members else opening + 1
    comma = record[members[0].end : members[1].start] if members[1:] else ", " * len(members)
    return f"{record[:end]}{comma}{_written(path[0])}: {_written(cell)}{record[end:]}"


def _after_space(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at
