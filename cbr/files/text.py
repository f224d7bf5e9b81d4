"""A text file as lines, of which some can be changed without touching any other byte."""

import heapq
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from cbr.arrays import Ints, Mask
from cbr.errors import InputError
from cbr.limits import LONGEST_LINE, MOST_CASES, MOST_LINES

_BLOCK = 2**19  # How many bytes are worked on at once.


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
    def of(cls, content: bytes, codec: str) -> "Text":
        """Find the lines."""
        mark = "\ufeff".encode(codec, errors="ignore")
        start = len(mark) if content.startswith(mark) else 0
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

    def framing(self, line: int) -> dict[str, Any]:
        """Return the fields of a ``Syntax`` for a file of lines like this one."""
        line_end = split_line_end(self.between(line, line + 1))[1] or "\n"
        mark = self.content[: self.edges[0]].decode(self.codec)
        return {"head": mark, "glue": line_end, "tail": line_end, "codec": self.codec}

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


def line_numbers(text: str, places: Sequence[int]) -> list[int]:
    """Return the line, from 1, of each of some ascending places in a text."""
    steps = (text.count("\n", start, end) for start, end in pairwise([0, *places]))
    return list(accumulate(steps, initial=1))[1:]


def split_line_end(line: str) -> tuple[str, str]:
    """Return a line without its end, and the end."""
    body = line.rstrip("\r\n")
    return body, line[len(body) :]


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
