"""Orange's two kinds of header, which declare each column's type and role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, TEXT, Column
from cbr.files.grid import IGNORED
from cbr.files.rows import Rows

_KINDS = {
    **dict.fromkeys(["c", "continuous"], NUMERIC),
    **dict.fromkeys(["d", "discrete"], NOMINAL),
    **dict.fromkeys(["s", "string", "text"], TEXT),
    **dict.fromkeys(["t", "time"], DATE),
}
_CLASS = {"class", "c"}
_ROLES = _CLASS | {"meta", "m", "ignore", "i", "weight", "w"}
_MISSING = frozenset({"?", "~", ".", "NA", "nan"})
_FLAGGED = re.compile(r"([cmiw]?)([CDST]?)([cmiw]?)(?<=.)#(\S.*)", re.DOTALL)
_SAMPLE = 200


@dataclass(frozen=True)
class Declaration:
    """What a header says of one column."""

    name: str
    type: str = ""
    flags: tuple[str, ...] = ()


def three_line_header(rows: Rows, is_expected: bool) -> list[Declaration] | None:
    """Return the declarations in a line of names, one of types and one of flags."""
    if len(rows) < 4 or rows.widths[0] < 2 or rows.extents[1:3].max() > rows.widths[0]:
        return None
    names, types, flags = rows.sample(np.arange(3), range(rows.widths[0]))
    declared = [
        Declaration(name, kind.strip(), tuple(_words(flag)))
        for name, kind, flag in zip(names, types, flags, strict=True)
    ]
    if not all(map(_is_valid, declared)):
        return None
    if not any(each.type in _KINDS or _ROLES.intersection(each.flags) for each in declared):
        return None
    # Two cases whose values are all such letters as c and d would share some with the others.
    looked = range(min(len(names), _SAMPLE))
    later = [] if is_expected else rows.sample(np.arange(3, min(len(rows), _SAMPLE)), looked)
    recurs = [any(row[at] == types[at] for row in later) for at in looked if types[at]]
    return None if 2 * sum(recurs) > len(recurs) else declared


def one_line_header(names: Sequence[str]) -> list[Declaration] | None:
    """Return the declarations in names such as ``cD#kind`` and ``C#size``."""
    matches = [_FLAGGED.fullmatch(name) for name in names]
    flagged = [match for match in matches if match]
    if len(flagged) < 2 and not any(match[1] or match[3] for match in flagged):
        return None  # A single C#skills is more likely a name.
    return [
        Declaration(match[4], match[2].lower(), tuple(match[1] + match[3]))
        if match
        else Declaration(name)
        for name, match in zip(names, matches, strict=True)
    ]


def declare(columns: Sequence[Column], declarations: Sequence[Declaration]) -> int | None:
    """Give the columns their kinds, and return the position of the class."""
    target = None
    for at, column in enumerate(columns):
        declared = declarations[column.position]
        column.kind, column.missing, column.plain = _KINDS.get(declared.type), _MISSING, True
        if column.kind is None and declared.type:
            column.kind, column.declared = NOMINAL, tuple(_words(declared.type))
        if _CLASS.intersection(declared.flags) and target is None:
            target = at
        elif _ROLES.intersection(declared.flags) and column.kind != TEXT:
            column.kind = IGNORED
    return target


def _words(cell: str) -> list[str]:
    """Split at spaces, except those that follow a backslash."""
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) ", cell.strip()) if word]


def _is_valid(declared: Declaration) -> bool:
    has_type = declared.type in _KINDS or not declared.type or " " in declared.type
    return has_type and all(flag in _ROLES or "=" in flag[1:] for flag in declared.flags)
