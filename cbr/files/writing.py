"""Where it is safe to write, and tables of our own making."""

import errno
import os
import re
import stat
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import pandas as pd
import pyarrow as pa

from cbr.cases.cells.column import Value, as_value
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.excerpt import Excerpt
from cbr.files.formats.registry import writer_for
from cbr.files.source import packed_for, suffix_of
from cbr.runtime.storage import FilePath

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_outputs(outputs: Iterable[FilePath], inputs: Iterable[FilePath], force: bool) -> None:
    """Refuse to write over an input, twice to one file, or without ``force`` over any file."""
    paths, sources = list(map(Path, outputs)), list(map(Path, inputs))
    for path in paths:
        with writing_to(path):
            _check_output(path, sources, force)
    for first, second in combinations(paths, 2):
        if _same_file(first, second):
            raise InputError(f"{second} is named for two outputs. Give each its own file.")
        if _folded(first) == _folded(second):
            raise InputError(
                f"{first} and {second} differ only in letter case, so Windows and macOS take them "
                "for one file. Give each its own name."
            )


@contextmanager
def writing_to(path: FilePath) -> Iterator[None]:
    """Turn any failure to make a file into one error that names it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"Cannot write {path}. {error}") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    except pa.ArrowException as error:
        raise InputError(f"Cannot write {path}: {error}. Choose another format.") from error
    except UnicodeError as error:
        raise InputError(f"Cannot write {path}: {error}. Correct that text.") from error


def check_tables(paths: Iterable[FilePath]) -> None:
    """Refuse, before any work is done, a name under which ``table_bytes`` writes nothing."""
    for path in paths:
        with writing_to(path):
            writer_for("csv", ".csv", Path(path))


def table_bytes(frame: pd.DataFrame, path: FilePath) -> bytes:
    """Return a table in the format that the path's ending asks for. If it names none, that is CSV.

    Text is never a formula. In a workbook, which cannot hold them, control characters are spaces.
    """
    suffix = suffix_of(Path(path))
    columns = [list(map(as_value, column.tolist())) for _, column in frame.items()]
    if suffix == ".xlsx":
        columns = [list(map(_spaced, each)) for each in columns]
    table = pa.table(list(map(tables.array_of, columns)), list(map(str, frame.columns)))
    with writing_to(path):
        content = writer_for("csv", ".csv", Path(path)).write([Excerpt(table=table)], "table")
    return packed_for(Path(path), content)


def _spaced(cell: Value) -> Value:
    return _CONTROL_CHARACTER.sub(" ", cell) if isinstance(cell, str) else cell


def _check_output(path: Path, sources: list[Path], force: bool) -> None:
    if "\0" in str(path):
        raise OSError(errno.EINVAL, "its name has a null character")
    try:
        mode = path.stat().st_mode  # This finds a name that is too long, and a loop of links.
    except FileNotFoundError:
        mode = None
    if any(_same_file(path, source) for source in sources):
        raise InputError(f"{path} is the input, which is never overwritten. Name another file.")
    if mode is not None and not stat.S_ISREG(mode):
        what = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
        raise InputError(f"{path} is {what}. Name a file to write.")
    if mode is not None and not force:
        raise InputError(f"{path} exists. Name another file, or give --force to replace it.")
    folder = path.resolve().parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise OSError(errno.EACCES, "its folder is missing or read-only")
    tempfile.TemporaryFile(dir=folder).close()  # Permissions do not tell of every file system.


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except (OSError, ValueError):  # One of them is not there yet.
        return os.path.realpath(first) == os.path.realpath(second)


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()
