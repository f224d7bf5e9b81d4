"""LIBSVM files: a label, then ``index:value`` for each attribute that is not 0."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from cbr.cases.cells.column import NUMERIC, Column, Value, as_text, shown
from cbr.errors import InputError
from cbr.files.formats.lines import LinesFile
from cbr.files.grid import LIBSVM_QID, Address, Grid, Syntax
from cbr.files.rows import batches_of
from cbr.files.source import Source
from cbr.files.text import Text
from cbr.limits import check_file_size, check_size, check_sparse_size

SUFFIXES = (".libsvm", ".svm")

_ENTRY = re.compile(r"([0-9]{1,9}):([-+.\w]+)")
_NUMBERS = re.compile(r"[-+.\deE]+(,\d+)*(?<!\D)|\d+:\S+")
_LABEL = re.compile(r"[^\s,;|:#]+")
_MOST_INDICES_KEPT = 10_000  # Past this, as with hashed features, unused ones are left out.


def is_libsvm(source: Source) -> bool:
    """Say whether the name says so, or the first lines are each a label and some entries."""
    if source.hints.separator is not None:
        return False
    if source.suffix in SUFFIXES:
        return True
    records = [fields for _, fields in _records(source.text.head(20))]
    entries = [field for fields in records for field in fields[1:] if field[:4] != "qid:"]
    may_be_words = source.suffix not in (".csv", ".tsv")
    labels = (fields[0] for fields in records)
    if not all(_NUMBERS.fullmatch(x) or (may_be_words and _LABEL.fullmatch(x)) for x in labels):
        return False
    return bool(entries) and all(map(_ENTRY.fullmatch, entries))


def read_libsvm(source: Source) -> Grid:
    """Read the label, and the attributes, which are named by their indices."""
    entries = _Entries(source.text)
    size = len(entries.lines)
    used = np.unique(entries.indices)
    if not len(used) and source.hints.names is None:
        raise InputError("No line has an index:value entry. Check that it is a LIBSVM file.")
    every = range(used.min(initial=1), used.max(initial=0) + 1)
    check_size(size, every.stop)
    indices = every if len(every) <= _MOST_INDICES_KEPT else used.tolist()
    check_file_size(size, len(indices))
    check_sparse_size(size, len(indices), stored=len(entries.indices))
    labels = pa.array(entries.labels, pa.string())
    columns = [Column("label", 0, lambda: labels, plain=True)]
    columns += [
        Column(str(index), at, partial(entries.column, index), NUMERIC, plain=True)
        for at, index in enumerate(indices, 1)
    ]
    lines = np.array(entries.lines)
    grid = Grid(
        format="libsvm",
        columns=columns,
        lines=lines + 1,
        original=_LibsvmFile(
            source.text, lines, lines + 1, Libsvm(**source.text.framing(lines[0]))
        ),
        target=0,
        omits_zeros=True,
        has_optional_columns=True,
    )
    if entries.qids:
        grid.extras[LIBSVM_QID] = pa.array(map(entries.qids.get, entries.lines), pa.string())
    if unused := len(every) - len(indices):
        grid.notes.append(f"The {unused:,} indices that no case uses are left out.")
    return grid


def _records(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    fields = (line.partition("#")[0].split() for line in lines)
    return ((at, each) for at, each in enumerate(fields) if each)


class _Entries:
    """Every entry of a file, in the order of their indices."""

    def __init__(self, text: Text) -> None:
        self.lines: list[int] = []
        self.labels: list[str] = []
        self.qids: dict[int, str] = {}  # By line.
        self._indices, self._records = array("i"), array("i")
        batches = batches_of(self._values_of(*record) for record in _records(text.lines()))
        self._values = pa.concat_arrays([pa.array(["0"]), *(each.values for each in batches)])
        self._order = np.argsort(self._indices, kind="stable")
        self.indices = np.asarray(self._indices, dtype=np.int64)[self._order]

    def column(self, index: int) -> pa.Array:
        first, end = np.searchsorted(self.indices, [index, index + 1])
        entries = self._order[first:end]
        places = np.zeros(len(self.lines), dtype=np.int64)
        places[np.asarray(self._records)[entries]] = entries + 1
        return self._values.take(places)

    def _values_of(self, line: int, fields: list[str]) -> list[str]:
        if "," in fields[0] or _ENTRY.fullmatch(fields[0]):
            raise InputError(
                f"Line {line + 1} starts with {shown(fields[0])}, not with one label. Several "
                "labels to a case, or none, are not supported. Give each case one label."
            )
        values = []
        for field in fields[1:]:
            if match := _ENTRY.fullmatch(field):
                self._indices.append(int(match[1]))
                values.append(match[2])
            elif field.startswith("qid:"):
                self.qids[line] = field.removeprefix("qid:")
            else:
                raise InputError(
                    f"Line {line + 1} has {shown(field)}, not index:value. Correct it."
                )
        self._records.extend([len(self.lines)] * len(values))
        self.lines.append(line)
        self.labels.append(fields[0])
        check_size(len(self.lines), 1)
        return values


@dataclass(frozen=True, kw_only=True)
class Libsvm(Syntax):
    """A record is a line that starts with its label."""

    def replaced(self, record: str, address: Address, cell: Value) -> str:
        written = "?" if cell is None else as_text(cell)
        if not _LABEL.fullmatch(written):
            raise InputError(f"A LIBSVM label is one word, unlike {shown(cell)}. Use another.")
        return re.sub(r"[^\s#]+", lambda _: written, record, count=1)


class _LibsvmFile(LinesFile):
    def check_extensible(self, count: int) -> None:
        raise InputError("A LIBSVM file has no room for another column. Write it as .csv.")
