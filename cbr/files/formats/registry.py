"""The table of formats. A file's content decides, since names such as ``.dat`` say little.

A new format is one more entry. Its reader returns a ``Grid``; columns that are typed, or whose
kind is declared, skip the inference that text needs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cbr.errors import InputError
from cbr.files.formats import arrays, delimited, json_lines, libsvm, typed
from cbr.files.formats.arff.reading import is_arff, read_arff
from cbr.files.formats.arff.writing import arff_bytes
from cbr.files.grid import Grid, NewColumn
from cbr.files.source import NPY, PARQUET, Source, suffix_of


@dataclass(frozen=True)
class Writer:
    """How to make a file of one format from scratch."""

    write: Callable[[Sequence[NewColumn], str], bytes]  # Of the columns, and a title.
    check: Callable[[Grid], None] = lambda grid: None  # Refuses cells that it cannot hold.
    has_lists: bool = False

    def bytes_of(self, columns: Sequence[NewColumn], title: str) -> bytes:
        """Return a new file. Where it has no lists, a vector is text such as [0.1, 0.2]."""
        return self.write(
            columns if self.has_lists else list(map(typed.spelled_out, columns)), title
        )


@dataclass(frozen=True, kw_only=True)
class Format:
    """A family of formats that one function reads."""

    recognises: Callable[[Source], bool]
    read: Callable[[Source], Grid]
    names: Mapping[str, str] = field(default_factory=dict)  # ``Grid.format`` for each suffix.
    writers: Mapping[str, Writer] = field(default_factory=dict)  # By suffix.


# openpyxl and pyarrow.parquet are slow to import, so these wait until they are needed.
def _read_parquet(source: Source) -> Grid:
    from cbr.files.formats.parquet import read_parquet

    return read_parquet(source)


def _write_parquet(columns: Sequence[NewColumn], title: str) -> bytes:
    from cbr.files.formats.parquet import parquet_bytes

    return parquet_bytes(columns, title)


def _read_workbook(source: Source) -> Grid:
    from cbr.files.formats.workbook.reading import read_workbook

    return read_workbook(source)


def _write_workbook(columns: Sequence[NewColumn], title: str) -> bytes:
    from cbr.files.formats.workbook.creating import workbook_bytes

    return workbook_bytes(columns, title)


def _check_for_workbook(grid: Grid) -> None:
    from cbr.files.formats.workbook.creating import check_fits_a_workbook

    check_fits_a_workbook(grid)


def _refuse(source: Source) -> Grid:
    raise InputError(
        "It is an old Excel file, or a workbook with a password. Save it as xlsx or CSV."
    )


# In the order in which they are tried. Binary formats come before any that looks at the text.
FORMATS = (
    Format(recognises=lambda source: source.content.startswith(b"\xd0\xcf\x11\xe0"), read=_refuse),
    Format(
        recognises=lambda source: source.content.startswith(PARQUET) or source.suffix == ".parquet",
        read=_read_parquet,
        names={".parquet": "parquet"},
        writers={".parquet": Writer(_write_parquet, has_lists=True)},
    ),
    Format(
        recognises=lambda source: source.content.startswith(NPY) or source.suffix == ".npy",
        read=arrays.read_npy,
        names={".npy": "npy"},
    ),
    Format(
        recognises=arrays.is_npz,
        read=arrays.read_npz,
        names={".npz": "npz"},
        writers={".npz": Writer(arrays.npz_bytes, has_lists=True)},
    ),
    Format(
        recognises=lambda source: source.content[:4] == b"PK\x03\x04" or source.suffix == ".xlsx",
        read=_read_workbook,
        names={".xlsx": "xlsx", ".xlsm": "xlsx"},
        writers={".xlsx": Writer(_write_workbook, _check_for_workbook)},
    ),
    Format(
        recognises=json_lines.is_json_lines,
        read=json_lines.read_json_lines,
        names=dict.fromkeys(json_lines.SUFFIXES, "jsonl"),
        writers={".jsonl": Writer(json_lines.json_lines_bytes, has_lists=True)},
    ),
    Format(
        recognises=is_arff,
        read=read_arff,
        names={".arff": "arff", ".dat": "keel"},
        writers={".arff": Writer(arff_bytes)},
    ),
    Format(
        recognises=libsvm.is_libsvm,
        read=libsvm.read_libsvm,
        names=dict.fromkeys(libsvm.SUFFIXES, "libsvm"),
    ),
    Format(
        recognises=lambda source: True,
        read=delimited.read_delimited,
        names={".csv": "csv", ".tsv": "csv", ".data": "csv", ".tab": "orange"},
        writers={
            ".csv": Writer(partial(delimited.delimited_bytes, separator=",")),
            ".tsv": Writer(partial(delimited.delimited_bytes, separator="\t")),
        },
    ),
)
_NAMES = {suffix: name for each in FORMATS for suffix, name in each.names.items()}
WRITERS = {suffix: writer for each in FORMATS for suffix, writer in each.writers.items()}
SUFFIXES = tuple(_NAMES)


def grid_of(source: Source) -> Grid:
    """Read the cells of a file in any format."""
    return next(each for each in FORMATS if each.recognises(source)).read(source)


def converter(grid: Grid, origin: Path, path: Path) -> Writer | None:
    """Return the writer if a name asks for another format than the input's. Refuse one we lack."""
    own, suffix = suffix_of(origin), suffix_of(path)
    is_same = _NAMES.get(suffix, grid.format) == grid.format and {own, suffix} != {".csv", ".tsv"}
    if suffix == own:
        return None
    if is_same:
        grid.original.check_suffix(suffix)
        return None
    if suffix not in WRITERS:
        raise InputError(
            f"{origin.name} cannot be converted to {suffix}. Use its own ending, or one of "
            f"{', '.join(sorted(WRITERS))}."
        )
    return WRITERS[suffix]
