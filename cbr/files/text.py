"""A text file as lines, of which some can be changed without touching any other byte."""

import codecs
import heapq
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, repeat
from typing import NamedTuple

import numpy as np

from cbr.arrays import Ints, Mask
from cbr.errors import InputError
from cbr.limits import LONGEST_LINE, MOST_CASES, MOST_LINES

_BLOCK = 2**19  # How many bytes are worked on at once.
_SAMPLE = 2**18
_ASCII_RUN = re.compile(rb"[\x00-\x7f]{8}")


class Change(NamedTuple):
    """New text in place of the lines from ``first`` up to ``end``."""

    first: int
    end: int
    text: str


@dataclass(frozen=True, repr=False)
class Text:
    """The bytes of a file, and where its lines are. Lines count from 0, and keep their ends."""

    content: bytes
    codec: str  # One that writes no byte-order mark.
    edges: Ints

    @classmethod
    def of(cls, content: bytes, encoding: str | None, usual: str | None = None) -> "Text":
        """Find the lines in the given encoding, or else in the likeliest."""
        try:
            codec = _without_mark(encoding or _likeliest_encoding(content, usual), content)
            mark = "\ufeff".encode(codec, errors="ignore")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot decode it: {error}. Give another --encoding.") from error
        start = len(mark) if content.startswith(mark) else 0
        beginning = content[start : start + 4000].decode(codec, errors="replace")
        if beginning.count("\0") > len(beginning) / 5:
            raise InputError(
                "It is binary, or UTF-16 with no byte-order mark. For the latter, give "
                "--encoding utf-16-le."
            )
        text = cls(content, codec, _line_edges(content, start, codec))
        if len(too_long := np.flatnonzero(np.diff(text.edges) > LONGEST_LINE)):
            raise InputError(
                f"Line {too_long[0] + 1} is longer than the limit of {LONGEST_LINE // 2**20} MiB. "
                "Check that this is a table, with one case to a line."
            )
        if not any(line.strip() for line in text.lines()):
            raise InputError("It is empty. Check that the export finished.")
        return text

    def __len__(self) -> int:
        return len(self.edges) - 1

    def block(self, first: int) -> list[str]:
        """Return as many lines as are worked on at once, and at least one."""
        end = int(np.searchsorted(self.edges, self.edges[first] + _BLOCK))
        spans = pairwise(self.edges[first : end + 1].tolist())
        try:
            return [self.content[start:stop].decode(self.codec) for start, stop in spans]
        except UnicodeError:
            return [self.between(line, line + 1) for line in range(first, min(end, len(self)))]

    def lines(self, first: int = 0) -> Iterator[str]:
        """Yield the lines from this one on."""
        while first < len(self):
            block = self.block(first)
            yield from block
            first += len(block)

    def head(self, count: int) -> list[str]:
        """Return the first lines."""
        return list(islice(self.lines(), count))

    def between(self, first: int, end: int) -> str:
        """Return the lines from ``first`` up to ``end`` as one text."""
        try:
            return self.content[self.edges[first] : self.edges[end]].decode(self.codec)
        except UnicodeError as error:
            raise InputError(
                f"Cannot decode line {first + 1}: {error}. Give another --encoding."
            ) from error

    def changed(self, *changes: Iterable[Change]) -> bytes:
        """Return the file with these changes. Each series of them is in the order of the lines."""
        stream, content, done = io.BytesIO(), memoryview(self.content), 0
        for change in heapq.merge(*changes):
            stream.write(content[done : self.edges[change.first]])
            stream.write(self._encoded(change.text))
            done = self.edges[change.end]
        stream.write(content[done:])
        return stream.getvalue()

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self.codec)
        except UnicodeEncodeError as error:
            raise InputError(
                f"The file is in {self.codec}, which has no {error.object[error.start]!r}. Save "
                "the input as UTF-8, or write another format."
            ) from error


def deletions(firsts: Ints, ends: Ints, kept: Mask) -> Iterator[Change]:
    """Yield the changes that leave only the kept records, one for each run of the others."""
    firsts, ends = firsts[~kept], ends[~kept]
    if len(firsts):
        breaks = firsts[1:] != ends[:-1]
        runs = firsts[np.append(True, breaks)], ends[np.append(breaks, True)]
        yield from map(Change, *map(np.ndarray.tolist, runs), repeat(""))


def split_line_end(line: str) -> tuple[str, str]:
    """Return a line without its end, and the end."""
    body = line.rstrip("\r\n")
    return body, line[len(body) :]


def _likeliest_encoding(content: bytes, usual: str | None) -> str:
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import iana_name

    # In order of preference: any UTF-8 can be read as Windows-1252, and may score better so.
    known = ["utf_8", "utf_16", "utf_32", iana_name(usual or "cp1252", strict=False)]
    # A table is not prose, so no reading is too disorderly to be considered.
    readings = from_bytes(
        _telling_part(content), cp_isolation=known, threshold=100, preemptive_behaviour=False
    )
    if not readings:
        raise InputError("It is not UTF-8, UTF-16 or Windows-1252 text. Give --encoding.")
    return min((each.encoding for each in readings), key=known.index)


def _telling_part(content: bytes) -> bytes:
    """Return the first stretch that is not all ASCII, cut between two characters."""
    starts = range(0, len(content), _SAMPLE)
    start = next((at for at in starts if not content[at : at + _SAMPLE].isascii()), 0)
    cut = _ASCII_RUN.search(content, start + _SAMPLE)
    return content[max(start - 4, 0) : cut.end() // 4 * 4 if cut else None]


def _without_mark(encoding: str, content: bytes) -> str:
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    if codec not in ("utf-16", "utf-32"):
        return codec
    is_big = content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    return f"{codec}-be" if is_big else f"{codec}-le"


def _line_edges(content: bytes, start: int, codec: str) -> Ints:
    """Return where each line starts, and where the last one ends. Lines end in LF, CRLF or CR."""
    size = len("\n".encode(codec))
    if size not in (1, 2, 4):
        raise InputError(f"Cannot decode it as {codec}. Give another --encoding.")
    feed, carriage = np.frombuffer("\n\r".encode(codec), f"u{size}")
    units = np.frombuffer(content, f"u{size}", (len(content) - start) // size, start)
    found, count = [np.array([0])], 0
    for at in range(0, len(units), _BLOCK):
        block = units[at : at + _BLOCK]
        ends = at + np.flatnonzero((block == feed) | (block == carriage))
        following = units[np.minimum(ends + 1, len(units) - 1)]
        found.append(ends[(units[ends] == feed) | (following != feed)] + 1)
        count += len(found[-1])
        if count > MOST_LINES:
            raise InputError(
                f"It has over {MOST_LINES:,} lines, and the limit is {MOST_CASES:,} cases. "
                "Maintain a sample, or one part at a time."
            )
    edges = start + size * np.concatenate(found)
    return edges if edges[-1] == len(content) else np.append(edges, len(content))
