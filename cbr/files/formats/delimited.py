"""CSV, TSV, UCI ``.data`` and Orange ``.tab`` files."""

import csv
import re
from collections.abc import Iterable

from cbr.errors import InputError
from cbr.files.grid import DATE, IGNORED, NOMINAL, NUMERIC, TEXT, Column, Grid, columns_of
from cbr.files.inference.layout import Row, find_table
from cbr.files.text import Text
from cbr.limits import check_size

_SEPARATORS = [",", ";", "\t", "|", " "]
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_ORANGE_KINDS = {
    **dict.fromkeys(["c", "continuous"], NUMERIC),
    **dict.fromkeys(["d", "discrete"], NOMINAL),
    **dict.fromkeys(["s", "string", "text"], TEXT),
    **dict.fromkeys(["t", "time"], DATE),
}


def read_delimited(text: Text, separator: str | None, header: bool | None) -> Grid:
    """Read rows of fields. The separator is sniffed unless it is given."""
    separator = _sniff(text.lines) if separator is None else _NAMED.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character, or 'tab', not {separator!r}.")
    rows, starts, ends = _rows(text.lines, separator)
    if rows[0][:1] == ["sep="]:  # Excel's way to name the separator.
        rows[0] = []
    table = find_table(rows, starts, "line", header)
    starts, ends = ([lines[at] for at in table.records] for lines in (starts, ends))
    keeping = text.cutter(starts, ends)
    return Grid("csv", table.columns, starts, keeping, separator=separator, notes=table.notes)


def _sniff(lines: list[str]) -> str:
    from clevercsv import Detector

    sample = "\n".join(line[:400].strip(" \r\n") for line in lines[:50])
    dialect = Detector().detect(
        sample.replace("\0", " "), delimiters=_SEPARATORS, method="consistency"
    )
    return (dialect and dialect.delimiter) or ","


def _rows(lines: list[str], separator: str) -> tuple[list[Row], list[int], list[int]]:
    """Return the rows, and the first and last line of each."""
    if separator != " ":
        check_size(len(lines) - 100, lines[len(lines) // 2].count(separator))
    source: Iterable[str] = (line.strip() for line in lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    starts, ends = [1], []
    try:
        for row in reader:
            span = lines[starts[-1] - 1 : reader.line_num]
            if len(span) > 1 and "".join(span).count('"') % 2:
                raise csv.Error("a quote is never closed")
            rows.append(row)
            ends.append(reader.line_num)
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(f"Cannot read line {starts[-1]}: {error}. Check its quotes.") from error
    return rows, starts[:-1], ends


def is_orange(text: Text) -> bool:
    """Say whether the second and third lines give the types and roles of the columns."""
    if len(text.lines) < 4 or "\t" not in text.lines[0]:
        return False
    kinds, roles = (line.rstrip("\r\n").split("\t") for line in text.lines[1:3])
    flags = r"\s*((class|c|meta|m|ignore|i|weight|w|\S+=\S+)(\s+|$))*"
    return all(kind in _ORANGE_KINDS or not kind or " " in kind for kind in kinds) and all(
        re.fullmatch(flags, role[:100]) for role in roles
    )


def read_orange(text: Text) -> Grid:
    """Read Orange's three-line header, and the rows below it."""
    rows, starts, ends = _rows(text.lines, "\t")
    width = len(rows[0])
    names, kinds, roles = ((row + [""] * width)[:width] for row in [*rows, [], []][:3])
    records = [at for at in range(3, len(rows)) if "".join(rows[at]).strip()]
    for at in records:
        if len(rows[at]) != width:
            raise InputError(
                f"The row at line {starts[at]} has {len(rows[at])} fields, and the header has "
                f"{width}. Correct it."
            )
    columns, target = [], None
    for at, cells in enumerate(columns_of([rows[at] for at in records], width)):
        kind = _ORANGE_KINDS.get(kinds[at].strip(), NOMINAL if kinds[at].strip() else None)
        flags = set(roles[at].split())
        if flags & {"class", "c"} and target is None:
            target = at
        elif flags & {"meta", "m", "ignore", "i", "weight", "w", "class", "c"} and kind != TEXT:
            kind = IGNORED
        cells[[cell.strip() in ("", "?", "~") for cell in cells]] = None
        columns.append(Column(names[at].strip(), cells, kind, plain_numbers=True))
    starts, ends = ([lines[at] for at in records] for lines in (starts, ends))
    return Grid("orange", columns, starts, text.cutter(starts, ends), target, "\t")
