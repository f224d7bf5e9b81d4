"""The bytes of a file, and what its reader is told about them."""

import gzip
import io
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cbr.errors import InputError
from cbr.files.text import Text
from cbr.limits import MOST_BYTES, check_bytes

_GZIP = b"\x1f\x8b"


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


@dataclass(frozen=True, repr=False)
class Source:
    """A file's bytes as they are stored, and unpacked."""

    stored: bytes
    content: bytes
    suffix: str
    hints: Hints

    @classmethod
    def open(cls, path: Path, hints: Hints) -> "Source":
        """Read a file, and undo gzip if it is compressed."""
        try:
            check_bytes(path.stat().st_size)
            stored = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read it: {error.strerror}. Check the path.") from error
        content = _unpacked(stored) if stored.startswith(_GZIP) else stored
        if not content:
            raise InputError("It is empty. Check that the export finished.")
        return cls(stored, content, suffix_of(path), hints)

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
        content = gzip.GzipFile(fileobj=io.BytesIO(stored)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Its gzip data is damaged: {error}. Fetch it again.") from error
    check_bytes(len(content))
    return content
