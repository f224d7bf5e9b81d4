"""The bytes of a file, and what its reader is told about them."""

import codecs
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
_BEGINNING = 4000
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
        if os.path.isdir(path):  # noqa: PTH112
            raise InputError(
                "It is a folder. Name one file; a table in parts, as Spark writes Parquet, must be "
                "joined first."
            )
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
    def codec(self) -> str:
        """The encoding of the content, under a name that writes no byte-order mark."""
        try:
            codec = codecs.lookup(self.hints.encoding or self._detected()).name
            if (codec := codec.removesuffix("-sig")) in ("utf-16", "utf-32"):
                is_big = self.content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
                codec += "-be" if is_big else "-le"
            beginning = self.content[:_BEGINNING].decode(codec, errors="replace")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot decode it: {error}. Give another --encoding.") from error
        if beginning.count("\0") > len(beginning) / 5:
            raise InputError(
                "It is binary, or UTF-16 with no byte-order mark. For the latter, give "
                "--encoding utf-16-le."
            )
        return codec

    @property
    def beginning(self) -> str:
        """The first few thousand characters."""
        return self.content[:_BEGINNING].decode(self.codec, errors="replace").removeprefix("\ufeff")

    @cached_property
    def text(self) -> Text:
        """The content as lines."""
        return Text.of(self.content, self.codec)

    def decoded(self) -> str:
        """Return the content as one text, with any byte-order mark."""
        try:
            return self.content.decode(self.codec)
        except UnicodeError as error:
            raise InputError(f"Cannot decode it: {error}. Give another --encoding.") from error

    def about_encoding(self) -> str:
        """Return the note that names the encoding."""
        remedy = "" if self.hints.encoding else " If letters look wrong, give --encoding."
        return f"It is read as {self.codec}, not as UTF-8.{remedy}"

    def _detected(self) -> str:
        from charset_normalizer import from_bytes

        if self.content.isascii():  # There is nothing to detect, and no need for a decoded copy.
            return "utf-8"
        # A table is not prose: no reading is too disorderly, and none tells code pages apart.
        found = from_bytes(self.content, cp_isolation=["utf_8", "utf_16", "utf_32"], threshold=100)
        return found[0].encoding if found else self.hints.usual_encoding or "cp1252"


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
