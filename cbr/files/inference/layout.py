"""Where the table starts and ends among a sheet's rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from cbr.errors import InputError
from cbr.files.grid import Column, columns_of, shown
from cbr.files.inference.numbers import NO_NUMBER, is_date, is_number, tidy

Row = list[str]

_SAMPLE, _COLUMNS_LOOKED_AT = 60, 200
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)
_USUAL_NAMES = {"class", "label", "target", "id", "y"}


@dataclass(frozen=True)
class Layout:
    """The columns of a table, and which of the sheet's rows are its records."""

    columns: list[Column]
    records: list[int]
    notes: list[str]


def find_table(rows: Sequence[Row], lines: Sequence[int], unit: str, header: bool | None) -> Layout:
    """Leave out titles, comments, blank rows and a totals row; read the header if there is one."""
    used = [at for at, row in enumerate(rows) if "".join(row).strip()]
    if not used:
        raise InputError("It holds no cases. Check that the export finished.")
    width = _width([rows[at] for at in used])
    used = [at for at in used if not _is_comment(rows[at], width)]
    tail = [_filled(rows[at]) for at in used[-_SAMPLE:]]
    start = _table_start([rows[at] for at in used[:_SAMPLE]], width, max(tail, default=0))
    above, used = used[:start], used[start:]
    table = [_fitted(rows[at], width, f"{unit} {lines[at]}") for at in used]
    heads = _header_rows(table) if header is None else int(header)
    names = max(table[:heads], key=_worth_as_names, default=None)
    body = [at for at in range(heads, len(table)) if table[at] != names]
    notes = []
    if len(body) > 2 and _is_total(table[body[-1]], [table[at] for at in body[:-1]]):
        notes.append(f"{unit.capitalize()} {lines[used[body.pop()]]} is a totals row, not a case.")
    if body and (above or heads > 1):
        notes.append(f"The cases start at {unit} {lines[used[body[0]]]}.")
    if names is None:
        notes.append("There is no header row, so the columns go by their numbers.")
    columns: list[Column] = []
    for at, cells in enumerate(columns_of([table[at] for at in body], width)):
        name = tidy(names[at]).removeprefix("# ") if names else ""
        if name or any(map(str.strip, cells)):
            columns.append(Column(name or f"column{len(columns) + 1}", cells, named=bool(name)))
    return Layout(columns, [used[at] for at in body], notes)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _width(rows: list[Row]) -> int:
    counts = Counter(len(row) for row in rows if len(row) > 1) or Counter([1])
    most = max(counts.values())
    return next(width for width, count in counts.items() if count == most)


def _is_comment(row: Row, width: int) -> bool:
    return len(row) != width and row[0].lstrip().startswith(("#", "%", "```"))


def _table_start(rows: list[Row], width: int, usual: int) -> int:
    """Count the leading rows that are too bare to be a header or a case."""
    for at, row in enumerate(rows):
        cells = [tidy(cell) for cell in row if cell.strip()]
        bare = len(cells) < usual and (len(cells) <= max(1, usual / 2) or len(row) < width - 1)
        if not (bare or len(cells) == 2 < usual) or is_number(cells[0]):
            return at
        later = rows[at + 1 :]
        # A case with gaps shares a value with the others, and a title does not.
        if len(row) == width and _recurring(row, later) and not _header_rows(later):
            return at
    return 0


def _fitted(row: Row, width: int, place: str) -> Row:
    if len(row) == width:
        return row
    if len(row) > width and not "".join(row[width:]).strip():
        return row[:width]
    raise InputError(
        f"The row at {place} has {len(row)} fields, and the other rows have {width}: it starts "
        f"with {shown(row[0])}. Correct it, or check --separator."
    )


def _recurring(row: Row, others: Sequence[Row]) -> list[int]:
    """Return the columns in which another row has the same value."""
    return [
        at
        for at, cell in enumerate(row[:_COLUMNS_LOOKED_AT])
        if cell.strip() and any(len(o) > at and o[at].strip() == cell.strip() for o in others)
    ]


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _header_rows(table: Sequence[Row]) -> int:
    """Count the leading rows that name the columns, their groups or their units."""
    table = [row for row in table[:2000] if len(row) == len(table[-1])]
    if len(table) < 2:
        return int(bool(table) and not any(_is_quantity(tidy(cell)) for cell in table[0]))
    width = len(table[0])
    looked = sorted({*range(min(width, _COLUMNS_LOOKED_AT)), width - 1})
    table = [[row[at] for at in looked] for row in table]
    numeric = [at for at in range(len(looked)) if _holds_quantities(table[1:_SAMPLE], at)]
    if not _is_header(table[0], table[1:], numeric):
        return 0
    count = 1
    while numeric and count < min(4, len(table) - 1):
        row = [tidy(cell) for cell in table[count]]
        if any(_is_quantity(row[at]) for at in numeric) or _recurring(row, table[count + 1 :]):
            break
        if all(row[at].lower() in NO_NUMBER for at in numeric):
            break
        count += 1
    return count


def _holds_quantities(rows: Sequence[Row], at: int) -> bool:
    cells = [cell for row in rows if (cell := tidy(row[at])).lower() not in NO_NUMBER]
    return 2 * sum(map(_is_quantity, cells)) > len(cells)


def _is_header(first: Row, body: Sequence[Row], numeric: list[int]) -> bool:
    cells = [tidy(cell) for cell in first]
    words = [at for at in numeric if cells[at].lower() not in NO_NUMBER]
    words = [at for at in words if not _is_quantity(cells[at])]
    if 2 * len(words) > len([at for at in numeric if cells[at]]):
        return True
    recurring = _recurring(first, body)
    if not numeric:
        return 3 * len(recurring) <= len(cells)
    # Columns can be named by numbers: 0, 1, 2 from pandas, or years, or wavelengths.
    if cells == [str(at) for at in range(len(cells))] and len(cells) > 2:
        return True
    others = [at for at in range(len(cells)) if at not in numeric or at in words]
    if not others or set(others) & set(recurring):
        return False
    if {cells[at].lower() for at in others} & _USUAL_NAMES:
        return True
    names = [cells[at] for at in numeric if at not in words]
    whole = [int(name) for name in names if name.isdecimal() and len(name) < 9]
    steps = {b - a for a, b in pairwise(whole)}
    return len(whole) == len(names) > 2 and len(steps) == 1 and min(steps) > 0


def _worth_as_names(row: Row) -> int:
    return len({cell.strip() for cell in row} - {""})


def _is_total(row: Row, others: Sequence[Row]) -> bool:
    at, first = next((at, tidy(cell)) for at, cell in enumerate(row) if cell.strip())
    return bool(_TOTAL.fullmatch(first)) and at not in _recurring(row, others)
