"""Documents as readable text."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from cbr.errors import shortened

Document: TypeAlias = dict[str, Any]

_LONGEST_TEXT = 60
MOST_ROWS = 12
# Control characters, and those that change the direction of the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def text_of(lines: Iterable[str], document: Document) -> str:
    """Return some lines about a document, followed by its warnings and the files written."""
    lines = list(lines)
    for warning in document.get("warnings", []):
        lines += ["", *wrapped(f"Note: {warning}")]
    if written := document.get("written"):
        lines += ["", f"Wrote {', '.join(written.values())}"]
    return "\n".join(map(printable, lines))


def printable(text: str) -> str:
    """Show control characters from users' files as escapes, so that a terminal cannot obey them."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def wrapped(text: str) -> list[str]:
    """Return a paragraph as lines that fit the terminal."""
    width = min(shutil.get_terminal_size((100, 0)).columns, 100)
    return textwrap.wrap(
        text, width, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
    )


def table(
    rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str], most: int = 0
) -> list[str]:
    """Align rows. ``columns`` maps each key, or "key:title", to the format of its numbers."""
    cells = []
    for column, form in columns.items():
        key, _, title = column.partition(":")
        texts = [title or key] + [cell(row[key], form) for row in rows[: most or None]]
        width = max(map(len, texts))
        cells.append([text.rjust(width) if form else text.ljust(width) for text in texts])
    lines = [f"  {'  '.join(row)}".rstrip() for row in zip(*cells, strict=True)]
    return lines + [f"  ... and {len(rows) - most:,} more"] * (0 < most < len(rows))


def brief(value: object) -> str:
    """As ``cell``, on one line and cut short, for a text that may be a page long."""
    line = cell(" ".join(value.split()) if isinstance(value, str) else value)
    return shortened(line, _LONGEST_TEXT)


def cell(value: object, form: str = "") -> str:
    """Return a value as a table shows it."""
    if isinstance(value, list):
        return ", ".join(cell(each, "") for each in value)
    if value is None:
        return "-"
    return format(value, form or ".6g") if isinstance(value, float) else printable(str(value))
