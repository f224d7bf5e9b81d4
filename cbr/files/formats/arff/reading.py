"""Reading the header and the rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, TEXT, Column, shown, where
from cbr.cases.cells.text import tidy
from cbr.errors import InputError
from cbr.files.formats.arff import tokens
from cbr.files.formats.arff.tokens import Cell
from cbr.files.formats.arff.writing import Arff, ArffFile
from cbr.files.grid import ARFF_WEIGHT, IGNORED, Grid, no_cases
from cbr.files.rows import Rows, batches_of
from cbr.files.source import Source
from cbr.files.text import Text
from cbr.limits import check_file_size, check_sparse_size

_DECLARATION = re.compile(rf"({tokens.QUOTED}|[^\s{{]+)\s*(\w*)(.*)", re.DOTALL)
_NEEDS_TOKENS = re.compile(r"""['"{%]""")
_KINDS = dict.fromkeys(["numeric", "real", "integer"], NUMERIC) | {"string": TEXT, "date": DATE}
_ENTRY_BYTES = 5  # About the least that an entry of a sparse row takes.
_ROLE = re.compile(r"@(input|output)s?\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    values: tuple[str, ...] | None = None
    date_pattern: str | None = None
    is_weighted: bool = False

    @property
    def omitted(self) -> Cell:
        """What a sparse row means by leaving the attribute out: its value number 0."""
        if self.values:
            return self.values[0]
        return {NUMERIC: "0", DATE: "1970-01-01"}.get(self.kind)


@dataclass
class _Header:
    attributes: list[_Attribute] = field(default_factory=list)
    roles: dict[str, list[Cell]] = field(default_factory=dict)
    declarations: list[range] = field(default_factory=list)  # The lines of each attribute.
    data_start: int = 0


def is_arff(source: Source) -> bool:
    """Say whether the name says so, or the first line that is no comment is a declaration."""
    first = next(_content(source.text), (0, ""))[1].lower()
    return source.suffix == ".arff" or first.startswith(("@relation", "@attribute"))


def read_arff(source: Source) -> Grid:
    """Read dense and sparse rows. Weights are reported, and not used."""
    text = source.text
    header = _header(text)
    lines = np.fromiter((at for at, _ in _content(text, header.data_start)), dtype=np.int64)
    if not len(lines):
        raise no_cases()
    check_file_size(len(lines), len(header.attributes))
    check_sparse_size(len(lines), len(header.attributes), stored=len(text.content) // _ENTRY_BYTES)
    weights: dict[int, str] = {}
    rows = Rows(lambda: batches_of(_records(text, header, weights)))
    readers = rows.columns(np.arange(len(lines)), len(header.attributes))
    columns = [
        Column(
            attribute.name,
            at,
            readers[at],
            attribute.kind,
            plain=True,
            verbatim=_differ_by_spaces(attribute.values or ()),
            declared=attribute.values,
            date_pattern=attribute.date_pattern,
        )
        for at, attribute in enumerate(header.attributes)
    ]
    grid = Grid(
        format="keel" if header.roles else "arff",
        columns=columns,
        lines=lines + 1,
        original=ArffFile(text, lines, lines + 1, Arff(width=len(columns)), header.declarations),
        release=rows.release,
    )
    for column in columns:
        _check_declared(grid, column)
    _apply_roles(grid, header.roles)
    if weights:
        grid.extras[ARFF_WEIGHT] = pa.array([_weight(weights.get(at, "1"), at) for at in lines])
        grid.notes.append(f"Instance weights ({len(weights):,}) are ignored, but stay in outputs.")
    if any(attribute.is_weighted for attribute in header.attributes):
        grid.notes.append("The header's attribute weights are ignored; --weight gives some.")
    return grid


def _content(text: Text, first: int = 0) -> Iterator[tuple[int, str]]:
    numbered = enumerate(map(str.strip, text.lines(first)), first)
    return ((at, line) for at, line in numbered if line and line[0] != "%")


@contextmanager
def _reading(line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read line {line + 1}: {error}. Correct it.") from error


def _header(text: Text) -> _Header:
    header = _Header()
    declarations: list[dict[int, str]] = []
    for at, line in _content(text):
        if line.lower().startswith("@data"):
            header.data_start = at + 1
            break
        if line[0] == "@" or not declarations:
            declarations.append({})
        declarations[-1][at] = line  # A list of values may run over several lines.
    else:
        raise InputError("It has no @data line, so it holds no cases. Check that it is whole.")
    is_keel = any(_ROLE.match(line) for parts in declarations for line in parts.values())
    for parts in declarations:
        keyword, rest = [*" ".join(parts.values()).split(None, 1), ""][:2]
        with _reading(min(parts)):
            if keyword.lower() == "@attribute":
                header.attributes.append(_attribute(rest, is_keel))
                header.declarations.append(range(min(parts), max(parts) + 1))
            elif role := _ROLE.fullmatch(keyword):
                names = tokens.fields_of(tokens.tokens_of(rest))
                header.roles[role[1].lower()] = [tokens.cell_of(name) for name in names]
            elif keyword.lower() != "@relation":
                raise InputError(f"{shown(keyword)} is not an ARFF keyword")
    if not header.attributes:
        raise InputError("It declares no attributes. Check that its header is whole.")
    return header


def _attribute(declaration: str, is_keel: bool) -> _Attribute:
    match = _DECLARATION.fullmatch(declaration)
    if match is None:
        raise InputError("an attribute needs a name and a type")
    name, kind = tokens.unquoted(match[1]), _KINDS.get(match[2].lower())
    given = tokens.tokens_of(f"{match[2]} {match[3]}")
    rest = tokens.without_weight(given)
    is_weighted = len(rest) < len(given)
    if tokens.is_braced(rest):
        cells = map(tokens.cell_of, tokens.fields_of(rest[1:-1]))
        values = tuple(cell for cell in cells if cell is not None)
        return _Attribute(name, NOMINAL, values=values, is_weighted=is_weighted)
    if is_keel and not rest:
        return _Attribute(name, NOMINAL)
    if kind is None:
        raise InputError(f"{name!r} must be numeric, string, date or a list of values in braces")
    pattern = tokens.unquoted(rest[1][0]) if kind == DATE and len(rest) > 1 else None
    return _Attribute(name, kind, date_pattern=pattern, is_weighted=is_weighted)


def _differ_by_spaces(values: tuple[str, ...]) -> bool:
    return len(set(map(tidy, values))) < len(set(values))


def _check_declared(grid: Grid, column: Column) -> None:
    if column.declared is None:
        return
    strays = ~where(pc.is_in(column.read(), pa.array([None, *column.declared], pa.string())))
    if strays.any():
        record = int(np.argmax(strays))
        raise InputError(
            f"{grid.place(record).capitalize()} has {column.shown(record)} for {column.name!r}, "
            "which the header does not declare. Correct it, or add it to the attribute's values."
        )


def _apply_roles(grid: Grid, roles: dict[str, list[Cell]]) -> None:
    names = [column.name for column in grid.columns]
    if "@@class@@" in names:  # Weka's mark on a class that its text filters put first.
        grid.target = names.index("@@class@@")
    if roles.get("output"):
        grid.target = grid.find(roles["output"][0])
    if roles.get("input"):
        others = set(range(len(names))) - {grid.find(name) for name in roles["input"]}
        if grid.target is None and others:  # In KEEL, what is not an input is an output.
            grid.target = max(others)
        for at in others - {grid.target}:
            grid.columns[at].kind = IGNORED


def _weight(token: str, line: int) -> float:
    try:
        return float(token)
    except ValueError:
        raise InputError(f"Line {line + 1} has the weight {shown(token)}. Give a number.") from None


def _records(text: Text, header: _Header, weights: dict[int, str]) -> Iterator[list[Cell]]:
    """Yield each row's cells, and put any weight in ``weights``, by line."""
    omitted = [attribute.omitted for attribute in header.attributes]
    for at, line in _content(text, header.data_start):
        if not _NEEDS_TOKENS.search(line) and line.count(",") == len(omitted) - 1:
            cells = map(str.strip, line.split(","))
            yield [None if cell in tokens.MISSING or not cell else cell for cell in cells]
            continue
        with _reading(at):
            record = tokens.Record.of(line, len(omitted))
        if record.weight is not None:
            weights[at] = record.weight
        row = omitted.copy()
        for position, value in record.fields.items():
            row[position] = tokens.cell_of(value)
        yield row
