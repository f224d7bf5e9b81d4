"""LIBSVM files: a label, then ``index:value`` for each attribute that is not 0."""

import re

import numpy as np

from cbr.errors import InputError
from cbr.files.grid import NUMERIC, Column, Grid, shown
from cbr.files.text import Text
from cbr.limits import check_size

_ENTRY = re.compile(r"([0-9]{1,9}):([-+.\w]+)")


def _records(text: Text) -> list[tuple[int, list[str]]]:
    fields = (line.partition("#")[0].split() for line in text.lines)
    return [(at, each) for at, each in enumerate(fields, 1) if each]


def is_libsvm(text: Text) -> bool:
    """Say whether the first lines are each a label and some entries."""
    records = [fields for _, fields in _records(Text(b"", "", text.lines[:20]))]
    entries = [field for fields in records for field in fields[1:] if field[:4] != "qid:"]
    return bool(entries) and all(map(_ENTRY.fullmatch, entries))


def read_libsvm(text: Text) -> Grid:
    """Read the label, and the attributes, which are named by their indices."""
    records, entries = _records(text), []
    for record, (at, fields) in enumerate(records):
        for field in fields[1:]:
            if match := _ENTRY.fullmatch(field):
                entries.append((int(match[1]), record, match[2]))
            elif not field.startswith("qid:"):
                raise InputError(f"Line {at} has {shown(field)}, not index:value. Correct it.")
    if not entries:
        raise InputError("No line has an index:value entry. Check that it is a LIBSVM file.")
    indices, rows, values = zip(*entries, strict=True)
    first, width = min(1, *indices), max(indices) + 1
    check_size(len(records), width)
    cells = np.full((width, len(records)), "0", dtype=object)
    cells[indices, rows] = values
    columns = [
        Column(str(at), cells[at], NUMERIC, plain_numbers=True) for at in range(first, width)
    ]
    labels = np.array([fields[0] for _, fields in records], dtype=object)
    columns.insert(0, Column("label", labels, plain_numbers=True))
    lines = [at for at, _ in records]
    return Grid("libsvm", columns, lines, text.cutter(lines, lines), target=0)
