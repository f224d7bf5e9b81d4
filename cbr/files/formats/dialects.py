"""How the fields of a delimited file are separated and quoted."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cbr.cases.cells.dates import is_date
from cbr.cases.cells.numbers import is_number
from cbr.cases.cells.text import tidy
from cbr.errors import InputError
from cbr.files.rows import Row
from cbr.files.source import Hints
from cbr.files.text import Text
from cbr.limits import LONGEST_LINE

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = ["\t", ";", ",", "|", " "]  # In order of preference.
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SAMPLE_LINES, _SAMPLE_CHARACTERS, _CELLS_LOOKED_AT = 100, 2**18, 12
_STRAY_QUOTE = re.compile(r'(?:^|\t) *"(?!(?:[^"\t]|"")*+" *(?:[\t\r\n]|$))')
_REMNANT = re.compile(r'[\t;,|"]')


@dataclass(frozen=True)
class Dialect:
    """A separator and a quote, if there is one. Any run of spaces counts as one separator."""

    separator: str
    quote: str = '"'
    escape: str | None = None

    def reader(self, lines: Iterable[str]) -> "Reader":
        """Return an iterator over the rows in these lines."""
        return csv.reader(
            map(str.strip, lines) if self.separator == " " else lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
        )

    def spans(self, record: str) -> list[tuple[int, int]]:
        """Return where each field of a record is, without the spaces before it."""
        if self.separator == " ":
            record = record.rstrip()
        spans, at = [], 0
        while at <= len(record) and (match := self._field.match(record, at)):
            spans.append(match.span(1))
            at = match.end() + 1
        return spans

    def written(self, cell: str, quoted: bool = False) -> str:
        """Return a cell as a field, in quotes if it needs them."""
        special = {self.separator, self.quote, self.escape, "\r", "\n"}
        if not (quoted or special.intersection(cell) or (self.separator == " " and not cell)):
            return cell
        if not self.quote:
            return " ".join(cell.split())
        if self.escape:
            cell = cell.replace(self.escape, 2 * self.escape)
        inner = cell.replace(self.quote, (self.escape or self.quote) + self.quote)
        return f"{self.quote}{inner}{self.quote}"

    @cached_property
    def _field(self) -> re.Pattern[str]:
        quote, separator = self.quote, re.escape(self.separator)
        if not quote:
            return re.compile(f" *([^{separator}]*)")
        escaped = r"\\.|" if self.escape else ""
        quoted = f"{quote}(?:{escaped}[^{quote}]|{quote}{quote})*+{quote}"
        return re.compile(f" *((?:{quoted})?(?:{escaped}[^{separator}])*+)", re.DOTALL)


@contextmanager
def long_cells() -> Iterator[None]:
    """Let the csv module, whose limit is one for the whole process, read long cells."""
    before = csv.field_size_limit(LONGEST_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def dialect_of(text: Text, hints: Hints) -> Dialect:
    """Return the dialect that splits the first lines most evenly, into the cleanest cells."""
    lines = _first_lines(text)
    separators = _SEPARATORS
    if hints.separator is not None:
        separators = [_NAMED.get(hints.separator, hints.separator)]
        if len(separators[0]) != 1 or separators[0] in '"\r\n':
            raise InputError(
                f"The separator must be one character, or 'tab', not {hints.separator!r}."
            )
    elif stated := re.fullmatch(r'"?sep=([^"\r\n])"?[\r\n]+', lines[0]):  # Excel's way.
        separators = [stated[1]]
    dialects = [_with_its_quote(separator, lines) for separator in separators]
    with long_cells():
        fits = [_fit(_rows(dialect, lines), dialect.separator, hints) for dialect in dialects]
    scores = [(fit.names, 0 if any(map(fit.is_outdone_by, fits)) else fit.score) for fit in fits]
    best = dialects[scores.index(max(scores))]
    if len(dialects) > 1 and not any(best.separator in line for line in lines):
        best = Dialect(",") if scores[separators.index(",")] == max(scores) else best
    if best == Dialect("\t") and _quotes_nothing(text):
        return Dialect("\t", quote="")
    return best if any(max(scores)) or len(dialects) == 1 else Dialect(",")


def _quotes_nothing(text: Text) -> bool:
    """Say whether tabs alone split every line alike, and some quote is only a part of its text.

    Sentences are often saved so, and a quote that opens one would swallow the lines after it.
    """
    if '"'.encode(text.codec) not in text.content:
        return False
    widths, has_a_stray = set(), False
    for line in filter(str.strip, text.lines()):
        widths.add(line.count("\t"))
        has_a_stray = has_a_stray or ('"' in line and _STRAY_QUOTE.search(line) is not None)
        if len(widths) > 1:
            return False
    return has_a_stray


def _first_lines(text: Text) -> list[str]:
    lines, size = [], 0
    for line in text.lines():
        lines.append(line)
        size += len(line)
        if len(lines) >= _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(lines) > 5):
            break
    return lines


def _with_its_quote(separator: str, lines: list[str]) -> Dialect:
    """Take the apostrophe as the quote, as Weka does, if every field that opens one closes it."""
    start, end = (rf"(?<![^{re.escape(separator)}]) *", rf" *(?![^{re.escape(separator)}\r\n])")
    quoted = re.compile(rf"{start}'(?:\\.|[^'\\]|'')*+'{end}")
    if separator == "'" or not any("'" in line and quoted.search(line) for line in lines):
        return Dialect(separator)
    if any(re.search(f"{start}['\"]", quoted.sub("", line)) for line in lines):
        return Dialect(separator)
    return Dialect(separator, "'", "\\" if any("\\'" in line for line in lines) else None)


def _rows(dialect: Dialect, lines: list[str]) -> list[Row]:
    with suppress(csv.Error):
        rows = [row for row in dialect.reader(lines) if any(map(str.strip, row))]
        return [row for row in rows if not row[0].startswith("#")] or rows
    return []


class _Fit(NamedTuple):
    """How much like a table some rows are."""

    names: int = 0  # How many of the expected ones the header holds.
    score: float = 0
    first: int = 0  # The first row of the usual width.
    even: int = 0  # How many rows have that width.

    def is_outdone_by(self, other: "_Fit") -> bool:
        """Say whether another separator splits as many rows alike, and a header above them too."""
        return other.first < self.first and other.even > self.even


def _fit(rows: list[Row], separator: str, hints: Hints) -> _Fit:
    named = [len(hints.names.intersection(map(tidy, row))) for row in rows] if hints.names else []
    if any(named):
        header = rows[named.index(max(named))]
        return _Fit(max(named), sum(len(row) == len(header) for row in rows) / len(rows))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return _Fit()
    width, even = widths.most_common(1)[0]
    first = [len(row) for row in rows].index(width)
    cells = [cell for row in rows if len(row) == width for cell in row[:_CELLS_LOOKED_AT]]
    if separator == " " and len(rows[0]) == 1 and 3 * sum(map(is_number, cells)) < len(cells):
        return _Fit()  # One column of sentences, and not a table below a title.
    clean = sum(_is_clean(cell, separator) for cell in cells) / len(cells)
    return _Fit(0, even / len(rows) * (1 + clean), first, even)


def _is_clean(cell: str, separator: str) -> bool:
    """Say whether a cell bears no sign of having been split by the wrong separator."""
    cell = cell.strip(" ")
    if separator == "\t" or separator in cell or (cell.startswith("[") and cell.endswith("]")):
        cell = (
            cell[:1] + cell[-1:]
        )  # Text between tabs or quotes, and lists, have their own commas.
    return not _REMNANT.search(cell) or (len(cell) < 40 and (is_number(cell) or is_date(cell)))
