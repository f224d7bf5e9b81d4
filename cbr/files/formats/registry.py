"""The table of formats. A file's content decides, since names such as ``.dat`` say little.

A new format is one more entry. Its reader returns a ``Grid``; columns that are typed, or whose
kind is declared, skip the inference that text needs.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa

from cbr.errors import InputError
from cbr.files.excerpt import Excerpt
from cbr.files.formats import arrays, delimited, json_files, libsvm, yaml_files
from cbr.files.formats.arff.reading import is_arff, read_arff
from cbr.files.formats.arff.writing import arff_bytes
from cbr.files.grid import Grid, Syntax
from cbr.files.source import NPY, PARQUET, Source, suffix_of


@dataclass(frozen=True)
class Writer:
    """How to make a file of one format from scratch."""

    write: Callable[[Sequence[Excerpt], str], bytes]  # Of the records, and a title.
    # Refuses cells that the format cannot hold, given what names a row's place.
    check: Callable[[pa.Table, Callable[[int], str]], None] | None = None


@dataclass(frozen=True, kw_only=True)
class Format:
    """A family of formats that one function reads."""

    recognises: Callable[[Source], bool]
    read: Callable[[Source], Grid]
    names: Mapping[str, str] = field(default_factory=dict)  # ``Grid.format`` for each suffix.
    writers: Mapping[str, Writer] = field(default_factory=dict)  # By suffix.


def _later(module: str, function: str) -> Callable[..., Any]:
    """openpyxl and pyarrow.parquet are slow to import, so they wait until they are needed."""
    return lambda *given: getattr(import_module(f"{__package__}.{module}"), function)(*given)


def _refusal(start: bytes, message: str) -> Format:
    def refuse(source: Source) -> Grid:
        raise InputError(message)

    return Format(recognises=lambda source: source.content.startswith(start), read=refuse)


# In the order in which they are tried. Binary formats come before any that looks at the text.
FORMATS = (
    _refusal(
        b"\xd0\xcf\x11\xe0",
        "It is an old Excel file, or a workbook with a password. Save it as xlsx or CSV.",
    ),
    _refusal(b"SQLite format 3\0", "It is a SQLite database. Export the table as CSV or Parquet."),
    _refusal(b"ARROW1\0", "It is an Arrow or Feather file. Save it as Parquet."),
    _refusal(b"\x89HDF", "It is an HDF5 file. Save the table as Parquet, or the arrays as .npz."),
    Format(
        recognises=lambda source: source.content.startswith(PARQUET) or source.suffix == ".parquet",
        read=_later("parquet.reading", "read_parquet"),
        names={".parquet": "parquet", ".pq": "parquet"},
        writers={".parquet": Writer(_later("parquet.writing", "parquet_bytes"))},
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
        writers={".npz": Writer(arrays.npz_bytes)},
    ),
    Format(
        recognises=lambda source: source.content[:4] == b"PK\x03\x04" or source.suffix == ".xlsx",
        read=_later("workbook.reading", "read_workbook"),
        names={".xlsx": "xlsx", ".xlsm": "xlsx"},
        writers={
            ".xlsx": Writer(
                _later("workbook.creating", "workbook_bytes"),
                _later("workbook.creating", "check_fits_a_workbook"),
            )
        },
    ),
    Format(
        recognises=lambda source: source.suffix in yaml_files.SUFFIXES,
        read=yaml_files.read_yaml,
        names=dict.fromkeys(yaml_files.SUFFIXES, "yaml"),
        writers=dict.fromkeys(yaml_files.SUFFIXES, Writer(yaml_files.yaml_bytes)),
    ),
    Format(
        recognises=json_files.is_json,
        read=json_files.read_json,
        names=dict.fromkeys(json_files.LINES_SUFFIXES, "jsonl") | {".json": "json"},
        writers={
            **dict.fromkeys(json_files.LINES_SUFFIXES, Writer(json_files.json_lines_bytes)),
            ".json": Writer(json_files.json_bytes),
        },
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
            ".csv": Writer(partial(delimited.delimited_bytes, suffix=".csv")),
            ".tsv": Writer(partial(delimited.delimited_bytes, suffix=".tsv")),
        },
    ),
)
_NAMES = {suffix: name for each in FORMATS for suffix, name in each.names.items()}
WRITERS = {suffix: writer for each in FORMATS for suffix, writer in each.writers.items()}
# Those of the files in a folder that are taken for data sets. JSON and YAML may be anything.
SUFFIXES = tuple(each for each, name in _NAMES.items() if name not in ("json", "yaml"))
# By the keys under which a state stores them.
SYNTAXES: dict[str, type[Syntax]] = {
    "delimited": delimited.Delimited,
    "json": json_files.Json,
    "libsvm": libsvm.Libsvm,
    "yaml": yaml_files.Yaml,
}

_BINARY = ("parquet", "npy", "npz", "xlsx")
# Endings that promise a format or a compression that is not written here.
_FOREIGN = re.compile(
    r"\.(db|db3|sqlite3?|duckdb|sql|mdb|accdb|xls|xlsb|ods|numbers|feather|arrow|ipc|orc|avro|h5"
    r"|hdf5?|mat|pkl|pickle|joblib|pt|safetensors|rds|rdata|sav|dta|sas7bdat|xml|html?|toml|md|pdf"
    r"|docx|zip|tar|tgz|7z|bz2|xz|zst|lz4)"
)


def grid_of(source: Source) -> Grid:
    """Read the cells of a file in any format."""
    grid = next(each for each in FORMATS if each.recognises(source)).read(source)
    grid.packed = source.stored if source.is_packed else None
    if grid.format not in _BINARY and source.codec != "utf-8":
        grid.notes.insert(0, source.about_encoding())
    return grid


def is_own_format(format: str, own_suffix: str, path: Path) -> bool:
    """Say whether a name asks for the format that records came in. One that names none does."""
    suffix = suffix_of(path)
    if suffix == own_suffix:
        return True
    if _FOREIGN.fullmatch(suffix) or (suffix == ".txt" and format in _BINARY):
        return False
    return _NAMES.get(suffix, format) == format and {own_suffix, suffix} != {".csv", ".tsv"}


def writer_for(format: str, own_suffix: str, path: Path) -> Writer:
    """Return what makes a new file under this name, or refuse the name."""
    suffix = suffix_of(path)
    if suffix not in (*WRITERS, ".xlsm") and is_own_format(format, own_suffix, path):
        suffix = f".{format}"
    if suffix not in WRITERS:
        raise InputError(
            f"The rows cannot be converted to {suffix_of(path) or 'a file with no ending'}. "
            f"End the name in one of {', '.join(sorted(WRITERS))}."
        )
    return WRITERS[suffix]
