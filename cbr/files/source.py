"""The bytes of a file, and what its reader is told about them."""

import gzip
import hashlib
import io
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast

from cbr.errors import InputError
from cbr.files.text import Text
from cbr.limits import MOST_BINARY_BYTES, MOST_BYTES, check_bytes

PARQUET, NPY = b"PAR1", b"\x93NUMPY"  # How such files start.

_GZIP = b"\x1f\x8b"
_MOST_BYTES_HELD = 2**25  # Of a binary file.


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What is known of a file's layout. None leaves a thing to be guessed."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | None = None
    # A file of queries may be too short for guesses, but its case base is known:
    names: frozenset[str] | None = None  # What its columns are called; empty if they have no names.
    usual_encoding: str | None = None  # What it was in, if the user had to say.
    vector_width: int | None = None  # How long its vectors are.
    has_labels: bool = True  # False if they are in another file.
    prefers_test: bool = False  # Of X_train and X_test, the second is wanted.


@dataclass(frozen=True, repr=False)
class Source:
    """A file's bytes as they are stored, and unpacked.

    A large binary file stays on disk. ``stored`` and ``content`` are then only its beginning.
    """

    stored: bytes
    content: bytes
    suffix: str
    hints: Hints
    on_disk: tuple[Path, os.stat_result] | None = None

    @classmethod
    def open(cls, path: Path, hints: Hints) -> "Source":
        """Read a file, and undo gzip if it is compressed."""
        try:
            with path.open("rb") as stream:
                status, start = os.fstat(stream.fileno()), stream.peek()
                is_binary = start.startswith((PARQUET, NPY)) or suffix_of(path) == ".npz"
                if is_binary and status.st_size > _MOST_BYTES_HELD:
                    check_bytes(status.st_size, MOST_BINARY_BYTES)
                    return cls(start, start, suffix_of(path), hints, (path.absolute(), status))
                check_bytes(status.st_size)
                stored = stream.read(status.st_size or MOST_BYTES + 1)  # A pipe has no size.
        except OSError as error:
            raise InputError(f"Cannot read it: {error.strerror}. Check the path.") from error
        content = _unpacked(stored) if stored.startswith(_GZIP) else stored
        check_bytes(len(content))
        if not content:
            raise InputError("It is empty. Check that the export finished.")
        return cls(stored, content, suffix_of(path), hints)

    def stream(self) -> IO[bytes]:
        """Open the content, as it was when it was first read."""
        if self.on_disk is None:
            return io.BytesIO(self.content)
        path, then = self.on_disk
        with suppress(OSError):
            now = path.stat()
            if (now.st_size, now.st_mtime_ns) == (then.st_size, then.st_mtime_ns):
                return path.open("rb")
        raise InputError(f"The input {path} has changed or gone since it was read. Start again.")

    def sha256(self) -> str:
        """Return the digest of the file as it is stored."""
        if self.on_disk is None:
            return hashlib.sha256(self.stored).hexdigest()
        with self.stream() as stream:
            return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()

    @property
    def is_packed(self) -> bool:
        """Whether the file is compressed."""
        return self.stored is not self.content

    @cached_property
    def text(self) -> Text:
        """The content as lines."""
        return Text.of(self.content, self.hints.encoding, self.hints.usual_encoding)


def suffix_of(path: Path) -> str:
    """Return the ending that names a file's format."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def asks_for_gzip(path: Path) -> bool:
    """Say whether a name is that of a compressed file."""
    return path.name.lower().endswith(".gz")


def packed_for(path: Path, content: bytes) -> bytes:
    """Return the content, compressed if the name asks for it."""
    return gzip.compress(content, compresslevel=6, mtime=0) if asks_for_gzip(path) else content


def _unpacked(stored: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(stored)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Its gzip data is damaged: {error}. Fetch it again.") from error
