"""NumPy's ``.npy`` and ``.npz``. An array of vectors is one column, and nothing is unpickled."""

import io
import math
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from tokenize import TokenError
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib import format as npy

from cbr.arrays import Array, Mask
from cbr.cases.cells.column import Column, Value, as_text, shown
from cbr.cases.cells.numbers import has_fraction
from cbr.errors import InputError, unknown
from cbr.files import tables
from cbr.files.excerpt import Excerpt, Notation, notations_of, table_of
from cbr.files.formats import typed
from cbr.files.grid import Grid, NewColumns, Original, no_cases, refusing_damage
from cbr.files.source import Hints, Source
from cbr.limits import check_file_size, check_text_column, check_vector_size

VECTORS, LABELS = "vectors", "label"  # The columns of a file that names none.

_SPLIT = re.compile(r"(?<![a-z])(train|test|val|dev)(?=ing|id|(?-i:[^a-z])|$)", re.IGNORECASE)
_LABELS = re.compile(r"(.*[\W_])?(y|labels?|targets?|class)([\W_].*)?", re.IGNORECASE)
_FIRST_NAME = re.compile(rb"PK\x03\x04.{26}[^\x00]{1,200}?\.npy", re.DOTALL)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, SyntaxError, TokenError)
_reading_numpy = partial(
    refusing_damage, "a NumPy file", "Save it again", (*_DAMAGE, pa.ArrowException, TypeError)
)


@dataclass(frozen=True)
class _ArrayHeader:
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])


def is_npz(source: Source) -> bool:
    """Say whether the name says so, or it is an archive that starts with an array."""
    return source.suffix == ".npz" or bool(_FIRST_NAME.match(source.content))


def read_npy(source: Source) -> Grid:
    """Read named fields as columns, or a matrix as vectors with their labels last."""
    with _reading_numpy(), source.stream() as stream:
        _check(_header(stream), VECTORS)
    array, hints, notes = _whole(source), source.hints, []
    if array.dtype.names:
        parts = {name: array[name] for name in array.dtype.names}
    elif array.size == len(array):
        parts = {LABELS: array}
    elif not hints.has_labels or hints.vector_width == array[0].size:
        parts = {VECTORS: array}
    elif array.ndim == 2 and array.dtype.kind in "fiu" and not has_fraction(array[:, -1]):
        parts = {VECTORS: array[:, :-1], LABELS: array[:, -1]}
        notes.append("The array's last column is taken for the labels; --labels gives others.")
    elif hints.vector_width is not None:
        parts = {VECTORS: array}
    else:
        raise InputError(
            "It holds vectors, but no labels. Give --labels FILE, with one for each row, or save "
            "both with numpy.savez(path, X=X, y=y)."
        )
    return Grid(
        format="npy",
        columns=typed.checked([_column(name, at, parts[name]) for at, name in enumerate(parts)]),
        lines=np.arange(len(array)),
        unit=typed.FROM_ZERO,
        original=_Npy(source),
        notes=notes,
    )


def read_npz(source: Source) -> Grid:
    """Read the largest matrix, or the one named as the sheet, with the arrays of its length."""
    with _archive(source) as archive:
        headers = {}
        for member in archive.namelist():
            with archive.open(member) as stream:
                headers[member.removesuffix(".npy")] = _header(stream)
        names = _one_table(headers, source.hints)
        for name in names:
            _check(headers[name], name)
        arrays = {name: _member(archive, name) for name in names}
    others = ", ".join(name for name in headers if name not in names)
    labels = [at for at, name in enumerate(names) if _LABELS.fullmatch(name)]
    note = f"Read the arrays {', '.join(names)}, and not {others}; --sheet names another."
    return Grid(
        format="npz",
        columns=typed.checked([_column(name, at, arrays[name]) for at, name in enumerate(names)]),
        lines=np.arange(len(arrays[names[0]])),
        unit=typed.FROM_ZERO,
        original=_Npz(source, names),
        target=next((at for at in labels if headers[names[at]].width == 1), None),
        notes=[note] if others else [],
    )


def npz_bytes(excerpts: Sequence[Excerpt], title: str) -> bytes:
    """Return a new archive, with an array for each column."""
    table, notations = tables.flattened(table_of(excerpts)), notations_of(excerpts)
    typed.check_distinct(table.column_names)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, cells in zip(table.column_names, table.columns, strict=True):
            array, shape = _as_numpy(tables.whole(cells)), notations.get(name, Notation()).shape
            if shape and array.size == len(array) * math.prod(shape):
                array = array.reshape(-1, *shape)
            _add(archive, zipfile.ZipInfo(f"{name}.npy"), array)
    return stream.getvalue()


def _one_table(headers: Mapping[str, _ArrayHeader], hints: Hints) -> list[str]:
    """Return the arrays that are columns of one table: not X_train beside X_test."""
    wanted, names = hints.sheet, [name for name, header in headers.items() if header.shape]
    if wanted is not None and wanted not in names:
        raise unknown("array", wanted, names)
    if not names:
        raise no_cases()
    if {"data", "format", "shape"} <= headers.keys():
        raise InputError(
            "It is a sparse matrix of SciPy's, which holds no labels. Write a LIBSVM file with "
            "sklearn.datasets.dump_svmlight_file, or give the matrix to CaseBase in Python."
        )

    def split(name: str) -> str:
        return match[0].lower() if (match := _SPLIT.search(name)) else ""

    def rank(name: str) -> tuple[bool, bool, int]:
        is_test = hints.prefers_test and split(name) == "test"
        return is_test, split(name) == "train", math.prod(headers[name].shape)

    main = wanted or max(names, key=rank)
    size = headers[main].shape[0]
    # Another split is one with a matrix or labels of its own, and may be as long by chance.
    others = {split(x) for x in names if headers[x].width > 1 or _LABELS.fullmatch(x)}
    others -= {split(main)}
    labels = [x for x in names if _LABELS.fullmatch(x) and split(x) == split(main)]
    names = [x for x in names if split(x) not in others and headers[x].shape[0] == size]
    if labels and not set(labels) & set(names):
        raise InputError(
            f"{main!r} has {size:,} rows, and {labels[0]!r} has {headers[labels[0]].shape[0]:,}. "
            "Give each row one label."
        )
    return names


def _header(stream: IO[bytes]) -> _ArrayHeader:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return _ArrayHeader(shape, dtype)


def _check(header: _ArrayHeader, name: str) -> None:
    if not header.shape or not math.prod(header.shape):
        raise no_cases()
    if header.dtype.hasobject:
        raise InputError(
            f"The array {name!r} holds Python objects, and loading those could run code. Save "
            "text with .astype(str), and vectors as one array of floats."
        )
    check_file_size(header.shape[0], 1)
    if header.dtype.kind in "fiub":
        check_vector_size(header.shape[0], header.width)
    else:
        check_text_column(name, math.prod(header.shape) * header.dtype.itemsize)


def _column(name: str, position: int, array: Array) -> Column:
    column = _flat_column(name, position, array)
    column.shape = array.shape[1:]
    return column


def _flat_column(name: str, position: int, array: Array) -> Column:
    rows = array.reshape(len(array), -1)
    if rows.shape[1] > 1 and array.dtype.kind in "fiub":
        column = typed.vector_column(name, position, lambda: rows, array.dtype.kind != "f")
        native = array.dtype.newbyteorder("=")
        column.given = lambda taken: pa.FixedSizeListArray.from_arrays(
            pa.array(rows[taken].astype(native).ravel()), rows.shape[1]
        )
        return column
    if rows.shape[1] > 1 or array.dtype.kind in "cV":
        column = typed.unusable_column(name, position, array.tolist)
        column.given = lambda taken: tables.array_of(tables.plain(array[taken].tolist()))
        return column
    with _reading_numpy():
        cells = rows[:, 0].astype(array.dtype.newbyteorder("="))
        if array.dtype.kind in "SU":  # Arrow would return many of these in chunks.
            texts = np.char.decode(cells, errors="replace") if array.dtype.kind == "S" else cells
            found = pa.array(texts.tolist(), pa.string())
        else:
            found = pa.array(cells.astype(np.float32) if cells.dtype == np.float16 else cells)
    return typed.typed_column(name, position, found.type, lambda: found)


@contextmanager
def _archive(source: Source) -> Iterator[zipfile.ZipFile]:
    with _reading_numpy(), source.stream() as stream, zipfile.ZipFile(stream) as archive:
        yield archive


def _whole(source: Source) -> Array:
    with _reading_numpy(), source.stream() as stream:
        header = _header(stream)
        start = stream.tell()
        rows = (stream.seek(0, io.SEEK_END) - start) // (header.width * header.dtype.itemsize or 1)
        if rows < header.shape[0]:
            raise ValueError(f"it ends in {typed.FROM_ZERO.format(rows)}")
        stream.seek(0)
        return npy.read_array(stream)


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as stream:
        return npy.read_array(stream)


def _add(archive: zipfile.ZipFile, member: zipfile.ZipInfo, array: Array) -> None:
    with archive.open(member, "w", force_zip64=True) as stream:
        npy.write_array(stream, array, allow_pickle=False)


def _npy_bytes(array: Array) -> bytes:
    stream = io.BytesIO()
    npy.write_array(stream, array, allow_pickle=False)
    return stream.getvalue()


def _as_numpy(cells: pa.Array) -> Array:
    """Return a column in a type of numpy's that holds it exactly, or else as text."""
    type = cells.type
    if tables.is_list(type) and not cells.null_count and not pa.types.is_nested(type.value_type):
        if len(widths := pc.unique(pc.list_value_length(cells))) == 1:
            return _as_numpy(cells.flatten()).reshape(len(cells), widths[0].as_py())
    elif pa.types.is_integer(type) and cells.null_count:  # A missing one must become NaN.
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    elif not getattr(type, "tz", None):
        array = cells.to_numpy(zero_copy_only=False)
        if array.dtype != object:
            return array
    return np.array(list(map(as_text, tables.scalars_in(cells))), dtype=str)


def _relabelled(labels: Array, cells: Mapping[int, Value]) -> Array:
    """Return the labels with some changed. Text gets more room if it needs it."""
    if labels.dtype.kind in "SU":
        texts = [str(cell or "") for cell in cells.values()]
        new = np.char.encode(texts, "utf-8") if labels.dtype.kind == "S" else np.array(texts)
        labels = labels.astype(np.promote_types(labels.dtype, new.dtype))
    else:
        type = pa.from_numpy_dtype(labels.dtype.newbyteorder("="))
        new = typed.as_type(list(cells.values()), type).to_numpy(zero_copy_only=False)
        if labels.dtype.kind != "f" and None in cells.values():
            raise InputError(f"An array of {labels.dtype} has no way to leave a label out.")
        labels = labels.copy()
    labels[list(cells)] = new.reshape(-1, *labels.shape[1:])
    return labels


@dataclass(frozen=True, repr=False)
class _Npy(Original):
    source: Source

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        array = _whole(self.source)
        if cells:
            labels = array[column.name] if array.dtype.names else array[:, -1]
            new = _relabelled(labels, cells)
            if new.dtype != labels.dtype:
                raise InputError(f"The field {shown(column.name)} has no room for a new label.")
            labels[:] = new
        return _npy_bytes(array[kept])

    def check_extensible(self, count: int) -> None:
        raise InputError("An .npy file has no room for another column. Write it as .npz.")


@dataclass(frozen=True, repr=False)
class _Npz(Original):
    source: Source
    names: list[str]

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        def edit(name: str, array: Array) -> Array:
            return (_relabelled(array, cells) if cells and name == column.name else array)[kept]

        if kept.all() and not cells:
            with self.source.stream() as stream:
                return stream.read()
        return self._rewritten(edit, {})

    def extended(self, new: NewColumns) -> bytes:
        arrays = {name: _as_numpy(tables.array_of(cells)) for name, cells in new.items()}
        return self._rewritten(lambda _, array: array, arrays)

    def _rewritten(self, edit: Callable[[str, Array], Array], new: Mapping[str, Array]) -> bytes:
        stream = io.BytesIO()
        with _archive(self.source) as old, zipfile.ZipFile(stream, "w") as archive:
            for member in old.infolist():
                name, like = member.filename.removesuffix(".npy"), zipfile.ZipInfo(member.filename)
                like.compress_type = member.compress_type
                if name in self.names:
                    _add(archive, like, edit(name, _member(old, name)))
                elif name not in new:
                    with old.open(member) as given, archive.open(like, "w", force_zip64=True) as to:
                        shutil.copyfileobj(given, to)
            for name, array in new.items():
                _add(archive, zipfile.ZipInfo(f"{name}.npy"), array)
        return stream.getvalue()
