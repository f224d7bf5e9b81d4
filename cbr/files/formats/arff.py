"""Weka's ARFF, and KEEL's ``.dat``, which is ARFF with ranges, ``@inputs`` and ``@outputs``."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cbr.errors import InputError
from cbr.files.grid import DATE, IGNORED, NOMINAL, NUMERIC, TEXT, Column, Grid, columns_of, shown
from cbr.files.text import Text
from cbr.limits import check_size

Cell = str | None

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}},]|%.*|[^\s{{}},%'"][^\s{{}},%]*|\S""", re.DOTALL)
_DECLARATION = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(\w*)(.*)", re.DOTALL)
_NEEDS_TOKENS = re.compile(r"""['"{%]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = ("?", "<null>")
_KINDS = dict.fromkeys(["numeric", "real", "integer"], NUMERIC) | {"string": TEXT, "date": DATE}
_JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a"}
_JAVA_LETTERS = dict(zip("MdHhmsSaZXzy", "mdHIMSfpzzZY", strict=True))


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    values: tuple[Cell, ...] = ()
    date_format: str | None = None

    @property
    def omitted(self) -> Cell:
        """What a sparse row means by leaving the attribute out."""
        return "0" if self.kind == NUMERIC else self.values[0] if self.values else None


def is_arff(text: Text) -> bool:
    """Say whether the first line that is no comment is a declaration."""
    lines = (line.strip().lower() for line in text.lines)
    first = next((line for line in lines if line and line[0] != "%"), "")
    return first.startswith(("@relation", "@attribute"))


def read_arff(text: Text) -> Grid:
    """Read dense and sparse rows. Instance weights are reported, and not used."""
    numbered = ((at, line.strip()) for at, line in enumerate(text.lines, 1))
    content = ((at, line) for at, line in numbered if line and line[0] != "%")
    attributes, roles = _header(content)
    records = list(content)
    check_size(len(records), len(attributes))
    omitted, rows, weighted = [each.omitted for each in attributes], [], 0
    for at, line in records:
        try:
            row, has_weight = _record(line, omitted)
        except InputError as error:
            raise InputError(f"Cannot read line {at}: {error}. Correct it.") from error
        rows.append(row)
        weighted += has_weight
    lines = [at for at, _ in records]
    columns = []
    for attribute, cells in zip(attributes, columns_of(rows, len(attributes)), strict=True):
        if attribute.kind == NOMINAL and (strays := set(cells) - {None, *attribute.values}):
            record = next(at for at, cell in enumerate(cells) if cell in strays)
            raise InputError(
                f"Line {lines[record]} has {shown(cells[record])} for {attribute.name!r}, which "
                "the header does not declare. Correct it, or add it to the attribute's values."
            )
        columns.append(
            Column(attribute.name, cells, attribute.kind, attribute.date_format, plain_numbers=True)
        )
    grid = Grid("keel" if roles else "arff", columns, lines, text.cutter(lines, lines))
    _apply_roles(grid, roles)
    if weighted:
        grid.notes.append(f"Instance weights ({weighted:,}) are ignored, and stay in the output.")
    return grid


def _header(content: Iterator[tuple[int, str]]) -> tuple[list[_Attribute], dict[str, list[Cell]]]:
    declarations: list[tuple[int, list[str]]] = []
    for at, line in content:
        if line.lower().startswith("@data"):
            break
        if line[0] == "@" or not declarations:
            declarations.append((at, []))
        declarations[-1][1].append(line)  # A list of values may run over several lines.
    else:
        raise InputError("It has no @data line, so it holds no cases. Check that it is whole.")
    attributes, roles = [], {}
    for at, parts in declarations:
        keyword, rest = [*" ".join(parts).split(None, 1), ""][:2]
        try:
            if keyword.lower() == "@attribute":
                attributes.append(_attribute(rest))
            elif keyword.lower().rstrip("s") in ("@input", "@output"):
                roles[keyword.lower().rstrip("s")] = _cells(_tokens(rest))
            elif keyword.lower() != "@relation":
                raise InputError(f"{shown(keyword)} is not an ARFF keyword")
        except InputError as error:
            raise InputError(f"Cannot read line {at}: {error}. Correct it.") from error
    if not attributes:
        raise InputError("It declares no attributes. Check that its header is whole.")
    return attributes, roles


def _attribute(declaration: str) -> _Attribute:
    match = _DECLARATION.fullmatch(declaration)
    if match is None:
        raise InputError("an attribute needs a name and a type")
    name, kind, rest = _unquoted(match[1]), _KINDS.get(match[2].lower()), _tokens(match[3])
    if not match[2] and rest[:1] == ["{"] and rest[-1] == "}":
        return _Attribute(name, NOMINAL, tuple(_cells(rest[1:-1])))
    if kind is None:
        raise InputError(f"{name!r} must be numeric, string, date or a list of values in braces")
    form = _strptime(_unquoted(rest[0])) if kind == DATE and rest else None
    return _Attribute(name, kind, date_format=form)


def _strptime(java: str) -> str:
    def code(match: re.Match[str]) -> str:
        if match[0][0] == "'":
            return match[0].strip("'")
        return _JAVA_DATES.get(match[0]) or f"%{_JAVA_LETTERS.get(match[0][0], match[0][0])}"

    return re.sub(r"'[^']*'|([A-Za-z])\1*", code, java)


def _apply_roles(grid: Grid, roles: dict[str, list[Cell]]) -> None:
    names = [column.name for column in grid.columns]
    if "@@class@@" in names:  # Weka's mark on a class that its text filters put first.
        grid.target = names.index("@@class@@")
    if roles.get("@output"):
        grid.target = grid.find(roles["@output"][0])
    if roles.get("@input"):
        inputs = {grid.find(name) for name in roles["@input"]}
        for at in set(range(len(names))) - inputs - {grid.target}:
            grid.columns[at].kind = IGNORED


def _record(line: str, omitted: list[Cell]) -> tuple[list[Cell], bool]:
    """Return a row's cells, and whether it has a weight."""
    width = len(omitted)
    if not _NEEDS_TOKENS.search(line) and line.count(",") == width - 1:
        fields = map(str.strip, line.split(","))
        return [None if field in _MISSING or not field else field for field in fields], False
    tokens = _tokens(line)
    weighted = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
    tokens = tokens[:-3] if weighted else tokens
    while tokens and tokens[-1] == ",":
        tokens.pop()
    if tokens[:1] == ["{"] and tokens[-1] == "}":
        return _sparse([token for token in tokens[1:-1] if token != ","], omitted), weighted
    cells = _cells(tokens)
    if len(cells) != width:
        raise InputError(f"it has {len(cells)} values, and the header declares {width} attributes")
    return cells, weighted


def _sparse(tokens: list[str], omitted: list[Cell]) -> list[Cell]:
    row = omitted.copy()
    if len(tokens) % 2:
        raise InputError("a sparse row needs an index and a value for each entry")
    for index, value in zip(tokens[::2], tokens[1::2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            raise InputError(f"{shown(index)} is not the index of one of {len(row)} attributes")
        row[int(index)] = None if value in _MISSING else _unquoted(value)
    return row


def _tokens(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise InputError("a quote is never closed")
    return tokens


def _cells(tokens: list[str]) -> list[Cell]:
    """Return the values between commas or, as Weka allows, between spaces."""
    fields: list[list[str]] = [[token] for token in tokens]
    if "," in tokens:
        fields = [[]]
        for token in tokens:
            if token == ",":
                fields.append([])
            else:
                fields[-1].append(token)
    return [
        None if not field or field[0] in _MISSING else " ".join(map(_unquoted, field))
        for field in fields
    ]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
