"""What every format is read into: columns of cells, and the original that they can go back to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.cells.column import Cells, Column, Value
from cbr.errors import InputError, unknown

ID, IGNORED, TARGET, GROUP, TIME = "id", "ignored", "target", "group", "time"

TARGET_NAMES = ("label", "class", "target")


@dataclass(frozen=True)
class NewColumn:
    """A column for a new file: numbers as numbers, and the rest as text."""

    name: str
    kind: str
    cells: Sequence[Any]  # Each a ``Value``, or an array in a column of vectors.
    categories: Sequence[Value] = ()  # Those of the whole case base.
    seconds: Floats | None = None  # What dates mean, for a format that declares them.

    @property
    def has_milliseconds(self) -> bool:
        """Whether a date has a fraction of a second."""
        return self.seconds is not None and bool(np.any(self.seconds % 1 > 0))

    def iso_dates(self) -> list[Value]:
        """Return the dates as ISO 8601, in UTC."""
        moments = np.round(1000 * np.asarray(self.seconds)).astype("datetime64[ms]")
        texts = np.datetime_as_string(moments, unit="ms" if self.has_milliseconds else "s")
        return [None if text == "NaT" else text for text in texts.tolist()]


class Original(ABC):
    """A file as it was read, which can be written again with a change and nothing else."""

    @abstractmethod
    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        """Return the file with only the kept records, some with a new cell in that column."""

    @abstractmethod
    def extended(self, name: str, cells: Sequence[Value]) -> bytes:
        """Return the file with one more column."""

    def text_layout(self) -> dict[str, Any] | None:
        """Return, as plain JSON, all but the records of a file in which each is a line of text."""
        return None

    def text_lines(self, positions: Ints) -> Sequence[str | None]:
        """Return some records of such a file as they stand, without their line ends."""
        return [None] * len(positions)

    def check_editable(self) -> None:  # noqa: B027
        """Refuse a file from which some choice of records could not be deleted truly."""

    def check_extensible(self) -> None:  # noqa: B027
        """Refuse a file that has no room for another column."""

    def check_suffix(self, suffix: str) -> None:  # noqa: B027
        """Refuse a name under which other programs could not open the file."""


@dataclass(kw_only=True)
class Grid(Cells):
    """A table as a file holds it."""

    format: str
    original: Original
    separator: str | None = None  # Only where numbers are text in the user's own style.
    notes: list[str] = field(default_factory=list)
    release: Callable[[], None] = lambda: None  # Frees the cells until they are next needed.

    def find(self, wanted: object) -> int:
        """Return the position of a column, given its name, "first", "last" or its number.

        A Python int counts from 0. Digits in text count from 1, as on the command line.
        """
        names, text = [column.name for column in self.columns], str(wanted).strip()
        if isinstance(wanted, int) and -len(names) <= wanted < len(names):
            return wanted % len(names)
        for spelled in (names, [name.casefold() for name in names]):
            sought = text if spelled is names else text.casefold()
            if spelled.count(sought) == 1:
                return spelled.index(sought)
        if text in names:
            raise InputError(f"Several columns are called {text!r}. Give its number, from 1.")
        if text in ("first", "last"):
            return 0 if text == "first" else len(names) - 1
        if text.isdecimal() and len(text) < 9 and 1 <= int(text) <= len(names):
            return int(text) - 1
        raise unknown("column", wanted, names)


def no_cases() -> InputError:
    """Return the error for a file with no records."""
    return InputError("It holds no cases. Check that the export finished.")
