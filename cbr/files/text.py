"""A text file as lines, from which some can be cut without touching any other byte."""

import codecs
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from cbr.arrays import Mask
from cbr.errors import InputError

# In order of preference: any UTF-8 can be read as Windows-1252, and may score better so.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Text:
    """The bytes of a file, and its lines with their own line ends."""

    content: bytes
    encoding: str
    lines: list[str]

    @classmethod
    def decode(cls, content: bytes, encoding: str | None) -> "Text":
        """Decode in the given encoding, or else in the likeliest."""
        if encoding is None:
            from charset_normalizer import from_bytes

            # A table is not prose, so no reading is too disorderly to be considered.
            readings = from_bytes(
                content, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
            )
            if not readings:
                raise InputError("It is not UTF-8, UTF-16 or Windows-1252 text. Give --encoding.")
            encoding = min((each.encoding for each in readings), key=_ENCODINGS.index)
        try:
            text = content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, ValueError) as error:
            raise InputError(f"Cannot decode it: {error}. Give another --encoding.") from error
        if text[:1000].count("\0") > len(text[:1000]) / 5:
            raise InputError(
                "It is binary, or UTF-16 with no byte-order mark. For the latter, give "
                "--encoding utf-16-le."
            )
        if not text.strip():
            raise InputError("It is empty. Check that the export finished.")
        return cls(content, codecs.lookup(encoding).name, list(io.StringIO(text, newline="")))

    def cutter(self, starts: Sequence[int], ends: Sequence[int]) -> Callable[[Mask], bytes]:
        """Return a function that cuts out records, each on lines ``start`` to ``end``, from 1."""

        def keeping(kept: Mask) -> bytes:
            staying = np.ones(len(self.lines), dtype=bool)
            for record in np.flatnonzero(~kept).tolist():
                staying[starts[record] - 1 : ends[record]] = False
            mark = len("".encode(self.encoding))
            sizes = np.array([len(line.encode(self.encoding)) - mark for line in self.lines])
            # Counted from the end, so that a byte-order mark stays in front.
            edges = (len(self.content) - sizes.sum() + np.append(0, sizes.cumsum())).tolist()
            spans = compress(pairwise(edges), staying)
            return self.content[: edges[0]] + b"".join(self.content[a:b] for a, b in spans)

        return keeping
