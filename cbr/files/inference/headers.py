"""Whether the first rows of a table are names, or cases."""

import re
from collections.abc import Sequence
from itertools import pairwise

from cbr.cases.cells.dates import is_date
from cbr.cases.cells.numbers import is_number
from cbr.cases.cells.text import NO_NUMBER, tidy
from cbr.files.rows import Row

_SAMPLE, _MOST_HEADER_ROWS = 60, 4
_USUAL_NAMES = {"class", "label", "target", "id", "y"}
_NO_UNIT = re.compile(r"[\[(]?[-\N{EN DASH}\N{EM DASH}]+[])]?")


def count_header_rows(table: Sequence[Row]) -> int:
    """Count the leading rows that name the columns, their groups or their units."""
    if len(table) < 2:
        return int(bool(table) and not any(_is_quantity(tidy(cell)) for cell in table[0]))
    numeric = [at for at in range(len(table[0])) if _holds_quantities(table[1:_SAMPLE], at)]
    if not _is_header(table[0], table[1:], numeric):
        return 0
    count = 1
    while numeric and count < min(_MOST_HEADER_ROWS, len(table) - 1):
        if not _is_subheading([tidy(cell) for cell in table[count]], table[count + 1 :], numeric):
            break
        count += 1
    return count


def recurring(row: Row, others: Sequence[Row]) -> list[int]:
    """Return the columns in which another row has the same value."""
    return [
        at
        for at, cell in enumerate(map(str.strip, row))
        if cell and any(other[at].strip() == cell for other in others)
    ]


def is_counting(row: Row) -> bool:
    """Say whether a row is 0, 1, 2 and so on, as pandas names the columns of an array."""
    return len(row) > 2 and [tidy(cell) for cell in row] == [str(at) for at in range(len(row))]


def _is_subheading(row: Row, below: Sequence[Row], numeric: list[int]) -> bool:
    """Say whether a row holds names or units. Dashes alone are units, or a rule under the names."""
    if any(row) and all(_NO_UNIT.fullmatch(cell) for cell in row if cell):
        return True
    if any(_is_quantity(row[at]) for at in numeric) or recurring(row, below):
        return False
    return not all(row[at].lower() in NO_NUMBER for at in numeric)


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _holds_quantities(rows: Sequence[Row], at: int) -> bool:
    cells = [cell for row in rows if (cell := tidy(row[at])).lower() not in NO_NUMBER]
    return 2 * sum(map(_is_quantity, cells)) > len(cells)


def _is_header(first: Row, body: Sequence[Row], numeric: list[int]) -> bool:
    cells = [tidy(cell) for cell in first]
    words = [at for at in numeric if cells[at].lower() not in NO_NUMBER]
    words = [at for at in words if not _is_quantity(cells[at])]
    if 2 * len(words) > len([at for at in numeric if cells[at]]):
        return True
    repeated = recurring(first, body)
    if not numeric:
        return 3 * len(repeated) <= len(cells)
    # Columns can be named by numbers: 0, 1, 2 from pandas, or years, or wavelengths.
    if is_counting(cells):
        return True
    others = [at for at in range(len(cells)) if at not in numeric or at in words]
    if not others or set(others) & set(repeated):
        return False
    if {cells[at].lower() for at in others} & _USUAL_NAMES:
        return True
    names = [cells[at] for at in numeric if at not in words]
    whole = [int(name) for name in names if name.isdecimal() and len(name) < 9]
    steps = {b - a for a, b in pairwise(whole)}
    return len(whole) == len(names) > 2 and len(steps) == 1 and min(steps) > 0
