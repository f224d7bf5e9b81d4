"""Where the table starts and ends among a sheet's rows, and what its columns are called."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Ints
from cbr.cases.cells.column import TOP_CELLS, VECTOR, Column, shown, where
from cbr.cases.cells.numbers import (
    MARKS,
    Amounts,
    has_fraction,
    is_number,
    numbers_with,
    plain_numbers,
)
from cbr.cases.cells.text import Distinct, matching, tidied, tidy
from cbr.errors import InputError
from cbr.files.grid import no_cases
from cbr.files.inference import orange
from cbr.files.inference.embeddings import is_printed_vector
from cbr.files.inference.headers import count_header_rows, is_counting, recurring
from cbr.files.rows import Row, Rows, is_filled
from cbr.files.source import Hints, Source

Place = Callable[[int], str]

_TOP_ROWS, _ROWS_LOOKED_AT, _COLUMNS_LOOKED_AT = 60, 2000, 200
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)
_ROUNDING = 1e-2  # By how much a total may differ from the sum of rounded numbers.
_COMMENTED = re.compile(r"# (?!of\b)")  # As numpy writes a header, unlike "# of visits".


@dataclass(kw_only=True)
class Layout:
    """A table among some rows, which go by their positions."""

    width: int
    names: Row | None = None
    body: Ints  # The rows that are records.
    headings: list[int] = field(default_factory=list)  # The rows that hold the names.
    others: list[int] = field(default_factory=list)  # Those of types, units and totals.
    columns: list[Column] = field(default_factory=list)
    is_orange: bool = False
    target: int | None = None
    notes: list[str] = field(default_factory=list)


def find_table(rows: Rows, place: Place, source: Source, has_comments: bool) -> Layout:
    """Leave out titles, comments, blank rows and a totals row; read the header if there is one."""
    used = np.flatnonzero(rows.extents)
    if not len(used):
        raise no_cases()
    may_have_header = source.hints.header is not False
    declared = orange.three_line_header(rows, source.suffix == ".tab") if may_have_header else None
    if declared:
        layout = Layout(width=len(declared), body=used[used > 2], headings=[0], others=[1, 2])
        _check_fit(rows, layout.body, layout.width, place)
    else:
        layout = _guessed_layout(rows, used, place, source.hints)
        declared = orange.one_line_header(layout.names or [])
    if not len(layout.body):
        raise no_cases()
    names = [each.name for each in declared] if declared else layout.names
    layout.columns = _columns(rows, layout, names, has_comments)
    if declared:
        layout.is_orange, layout.target = True, orange.declare(layout.columns, declared)
    return layout


def _guessed_layout(rows: Rows, used: Ints, place: Place, hints: Hints) -> Layout:
    known = _row_of_names(rows, used, hints)
    full = _usual_width(rows.widths[used if known is None else used[used >= known]])
    used = used[~_are_comments(rows, used, full) | (used == known)]
    if not len(used):
        raise no_cases()
    width = min(full, int(rows.extents[used].max()))  # A separator may end every row.
    if hints.header is not False and (short := _header_one_short(rows, used, known)) is not None:
        names = ["", *rows.row(short)]
        layout = Layout(width=len(names), names=names, body=used[used > short], headings=[short])
        layout.notes.append("The header is one name short, so the first field names the row.")
        return layout
    if known is not None:
        start, width = int(np.searchsorted(used, known)), min(width, rows.widths[known])
    elif hints.names is not None:  # A first query with empty cells is no title.
        start = int(np.argmax(rows.widths[used] >= width))
    else:
        start = _table_start(rows, used, width, full)
    table = used[start:]
    _check_fit(rows, table, width, place)
    top = _sample(rows, table[:_ROWS_LOOKED_AT], width)
    heads = table[: _heads(top, hints, known is not None)]
    layout = Layout(width=full, body=table[len(heads) :], others=heads.tolist())
    if len(heads):
        heading = max(heads, key=lambda at: _worth_as_names(rows.row(at)))
        _take_names(rows, layout, heading if known is None else known)
    if len(layout.body) > 2 and _ends_in_total(rows, layout.body):
        layout.body, total = layout.body[:-1], int(layout.body[-1])
        layout.others.append(total)
        layout.notes.append(f"{place(total).capitalize()} is a totals row, not a case.")
    if len(layout.body) and (start or len(heads) > 1):
        layout.notes.append(f"The cases start at {place(layout.body[0])}.")
    if not len(heads):
        layout.notes.append("There is no header row, so the columns go by their numbers.")
    return layout


def _sample(rows: Rows, which: Ints, width: int) -> list[Row]:
    return rows.sample(which, sorted({*range(min(width, _COLUMNS_LOOKED_AT)), width - 1}))


def _usual_width(widths: Ints) -> int:
    several = widths[widths > 1]
    return int(several[np.argmax(np.bincount(several)[several])]) if len(several) else 1


def _are_comments(rows: Rows, used: Ints, width: int) -> Ints:
    odd = rows.widths[used] != width
    odd[odd] = matching(rows.cells(used[odd], [0]), r"(?s)\s*(?:#|%|```).*")
    return odd


def _row_of_names(rows: Rows, used: Ints, hints: Hints) -> int | None:
    """Return the first row that holds the most of the names that are expected."""
    if not hints.names or hints.header is False:
        return None
    best, most = None, 0
    for at in used[:_TOP_ROWS].tolist():
        if (count := len(hints.names.intersection(map(tidy, rows.row(at))))) > most:
            best, most = at, count
        if 2 * most > len(hints.names):
            break
    return best


def _header_one_short(rows: Rows, used: Ints, known: int | None) -> int | None:
    """Return the header of a table as R writes it, where each row starts with its own name."""
    width = int(rows.widths[used[-1]])
    first = int(np.argmax(rows.widths[used] == width))
    header, body = int(used[first - 1]), used[first:]
    if not first or header + 1 != body[0] or known not in (None, header):
        return None
    if not (rows.widths[header] == rows.filled(header) == width - 1 > 1):
        return None
    if (rows.widths[body] != width).any() or rows.extents[body].max() < width:
        return None
    row_names = rows.cells(body, [0])
    numbers = plain_numbers(row_names)
    if len(Distinct(row_names)) < len(body) or (numbers is not None and has_fraction(numbers)):
        return None
    looked = range(min(width - 1, _COLUMNS_LOOKED_AT))
    below = rows.sample(body[:_ROWS_LOOKED_AT], [at + 1 for at in looked])
    is_header = count_header_rows([*rows.sample(np.array([header]), looked), *below]) == 1
    return header if is_header or known is not None else None


def _table_start(rows: Rows, used: Ints, width: int, full: int) -> int:
    """Count the leading rows that are too bare to be a header or a case."""
    usual = max(rows.filled(at) for at in used[-_TOP_ROWS:])
    top = used[:_TOP_ROWS]
    for at, position in enumerate(top):
        row = rows.row(position)
        cells = [cell for cell in row if cell.strip()]
        bare = len(cells) < usual and (len(cells) <= max(1, usual / 2) or len(row) < width - 1)
        if not (bare or len(cells) == 2 < usual) or is_number(tidy(cells[0])):
            return at
        # A case with empty cells shares a value with the others, and a title does not.
        this, *later = _sample(rows, top[at:], width)
        fitting = _sample(rows, top[at + 1 :][rows.widths[top[at + 1 :]] >= width], width)
        if len(row) == full and recurring(this, later) and not count_header_rows(fitting):
            return at
    return 0


def _check_fit(rows: Rows, table: Ints, width: int, place: Place) -> None:
    if (ragged := (rows.widths[table] < width) | (rows.extents[table] > width)).any():
        at = int(table[np.argmax(ragged)])
        raise InputError(
            f"The row at {place(at)} has {rows.widths[at]} fields, and the other rows have "
            f"{width}: it starts with {shown(rows.row(at)[0])}. Correct it, or check --separator."
        )


def _heads(top: Sequence[Row], hints: Hints, has_known_names: bool) -> int:
    if hints.header is not None:
        return int(hints.header)
    if hints.names is not None and not hints.names:
        return int(is_counting(top[0]))
    return max(count_header_rows(top), int(has_known_names))


def _worth_as_names(row: Row) -> int:
    return len({cell.strip() for cell in row} - {""})


def _take_names(rows: Rows, layout: Layout, heading: int) -> None:
    """Name the columns, and set aside the copies of the header in files that were joined."""
    layout.names = names = rows.row(heading)
    layout.width = min(layout.width, len(names))
    at = next(at for at, name in enumerate(names) if name.strip())
    alike = layout.body[where(pc.equal(rows.cells(layout.body, [at]), names[at]))]
    copies = [each for each in alike.tolist() if rows.row(each) == names]
    layout.headings = [int(heading), *copies]
    layout.others.remove(heading)
    layout.body = layout.body[~np.isin(layout.body, copies)]


def _ends_in_total(rows: Rows, records: Ints) -> bool:
    """The word for a total must come first in the row, or else the row must hold a sum."""
    last, others = list(map(tidy, rows.row(records[-1]))), records[:-1]
    filled = [at for at, cell in enumerate(last) if cell][:_COLUMNS_LOOKED_AT]
    words = [at for at in filled if _TOTAL.fullmatch(last[at])]
    words = [at for at in words if last[at] not in Distinct(rows.cells(others, [at])).values]
    if not words or words[0] == filled[0]:
        return bool(words)
    return any(_ends_in_sum(rows.cells(records, [at])) for at in filled if is_number(last[at]))


def _ends_in_sum(cells: pa.Array) -> bool:
    digits = Amounts(tidied(cells)).digits
    for numbers in (numbers_with(mark, digits) for mark in MARKS):
        if numbers[-1] and np.isclose(np.nansum(numbers[:-1]), numbers[-1], rtol=_ROUNDING):
            return True
    return False


def _columns(rows: Rows, layout: Layout, names: Row | None, has_comments: bool) -> list[Column]:
    """Return the columns that have a name or a value."""
    first_record = rows.row(layout.body[0])
    columns: list[Column] = []
    for at, read in enumerate(rows.columns(layout.body, layout.width)):
        name = tidy(names[at]) if names else ""
        if has_comments and at == 0 and _COMMENTED.match(name):
            name = name[2:]
        if name or "".join(first_record[at : at + 1]).strip() or is_filled(read()).any():
            top = partial(rows.cells, layout.body[:TOP_CELLS], [at])
            called = name or f"column{len(columns) + 1}"
            columns.append(Column(called, at, read, named=bool(name), read_top=top))
            if is_printed_vector("".join(first_record[at : at + 1])):
                columns[-1].kind = VECTOR
    return columns
