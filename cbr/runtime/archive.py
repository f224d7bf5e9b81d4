"""One versioned file for plain data and arrays, with no pickle.

It is numpy's ``.npz``, uncompressed, so its checksums show damage. The member ``document`` is
JSON, in which ``{"$array": name}`` stands for another member.
"""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from cbr.arrays import Array
from cbr.errors import InputError
from cbr.runtime.storage import FilePath

Record: TypeAlias = dict[str, Any]  # What JSON can hold, and arrays of anything but objects.

_ARRAY = "$array"
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, EOFError, zipfile.BadZipFile)


def archive_bytes(kind: str, version: int, record: Mapping[str, Any]) -> bytes:
    """Return the file that holds a record."""
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype == object:
            raise InputError(f"Cannot save {value!r}: give such values as text or as numbers.")
        arrays[name := str(len(arrays))] = value
        return {_ARRAY: name}

    head = {"format": f"metacbr {kind}", "version": version}
    document = json.dumps({**head, **record}, default=set_aside).encode()
    np.savez(stream := io.BytesIO(), document=np.frombuffer(document, np.uint8), **arrays)
    return stream.getvalue()


@contextmanager
def opened_archive(path: FilePath, kind: str, newest: int) -> Iterator[Record]:
    """Yield a file's record. A fault in it, here or in the block, becomes one clear error."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    damaged = (
        f"{path} is not a {kind} of metacbr's, or is damaged. Check its name, or make it again."
    )
    try:
        record = _record_in(content)
        is_newer = record["version"] > newest
    except (*_DAMAGE, OSError, RuntimeError, MemoryError) as error:
        raise InputError(damaged) from error
    if (found := str(record.get("format"))) != f"metacbr {kind}":
        other = f"{path} is a {found.removeprefix('metacbr ')} of metacbr's, and not a {kind}."
        raise InputError(f"{other} Name another file." if found.startswith("metacbr ") else damaged)
    if is_newer:
        raise InputError(
            f"{path} is a {kind} of version {record['version']}, and this metacbr reads up to "
            f"{newest}. Upgrade metacbr."
        )
    try:
        yield record
    except _DAMAGE as error:
        raise InputError(damaged) from error


def is_archive(path: FilePath) -> bool:
    """Say whether a file is one of these, of any kind."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "document.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def with_tuples(record: Record) -> Record:
    """Return a record with tuples again where JSON has made lists of them."""
    return {key: tuple(each) if isinstance(each, list) else each for key, each in record.items()}


def _record_in(content: bytes) -> Record:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(content):
            raise ValueError("it is compressed")

        def member(name: str) -> Array:
            return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)

        def restored(value: Record) -> object:
            return member(value[_ARRAY]) if _ARRAY in value else value

        return json.loads(member("document").tobytes(), object_hook=restored)
