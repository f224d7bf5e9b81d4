"""What every format is read into: columns of cells, and the original that they can go back to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from cbr.arrays import Ints, Mask
from cbr.cases.cells.column import Cells, Column, Value, as_text, shown
from cbr.errors import InputError, unknown

ID, IGNORED, TARGET, GROUP, TIME = "id", "ignored", "target", "group", "time"

TARGET_NAMES = ("label", "class", "target")
# What an ARFF or LIBSVM record holds beside its cells is a column of this name in other formats.
ARFF_WEIGHT, LIBSVM_QID = "arff_weight", "libsvm_qid"

NewColumns = Mapping[str, Sequence[Value]]  # A cell for each record, by the name of its column.


class Address(NamedTuple):
    """Where a column's cell is in a record."""

    name: str
    position: int  # -1, -2 and so on for new columns.
    path: Sequence[str] = ()
    declared: Sequence[str] | None = None

    @classmethod
    def of(cls, column: Column) -> "Address":
        """Return the address of a column."""
        return cls(column.name, int(column.position), column.path, column.declared)

    def check_declared(self, label: Value) -> None:
        """Refuse a new label that the file's own list of classes lacks."""
        if self.declared and label is not None and as_text(label) not in self.declared:
            raise InputError(f"The header does not declare the label {shown(label)}. Add it there.")


@dataclass(frozen=True, kw_only=True)
class Syntax(ABC):
    """How a text file spells its records. Those of equal syntaxes can stand in one file."""

    head: str = field(default="", compare=False)
    glue: str = field(default="\n", compare=False)  # What stands between two records.
    tail: str = field(default="\n", compare=False)
    codec: str = field(default="utf-8", compare=False)

    @abstractmethod
    def replaced(self, record: str, address: Address, cell: Value) -> str:
        """Return a record with one new cell, and every other character as it was."""

    def appended(self, record: str, new: NewColumns, row: int) -> str:
        """Return a record with its cells of the new columns."""
        for count, (name, cells) in enumerate(new.items()):
            record = self.replaced(record, Address(name, -1 - count, (name,)), cells[row])
        return record

    def joined(self, records: Sequence[str]) -> bytes:
        """Return a file of records."""
        body = self.glue.join(records) + self.tail if records else self.tail.lstrip("\r\n")
        return (self.head + body).encode(self.codec)

    def entry(self, record: str) -> tuple[Any, dict[Any, Any]] | None:
        """Return a record's key, or None, and its object, in a format that has such things."""
        return None


class Original(ABC):
    """A file as it was read, which can be written again with a change and nothing else."""

    @abstractmethod
    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        """Return the file with only the kept records, some with a new cell in that column."""

    def extended(self, new: NewColumns) -> bytes:
        """Return the file with more columns, if ``check_extensible`` allows that."""
        raise NotImplementedError

    def forgetting(self, columns: Sequence[Column], kept: Mask) -> "Original":
        """Return the file without what its header says of deleted records' cells in these."""
        return self

    def spelled(self, rows: Ints) -> tuple[Syntax, list[str]] | None:
        """Return some records as they stand, if they are texts that other files' could join."""
        return None

    def table(self, rows: Ints) -> pa.Table | None:
        """Return some records, if the file holds more of their types than its columns show."""
        return None

    def check_editable(self) -> None:  # noqa: B027
        """Refuse a file from which some choice of records could not be deleted truly."""

    def check_extensible(self, count: int) -> None:  # noqa: B027
        """Refuse a file that has no room for so many more columns."""

    def check_suffix(self, suffix: str) -> None:  # noqa: B027
        """Refuse a name under which other programs could not open the file."""


@dataclass(kw_only=True)
class Grid(Cells):
    """A table as a file holds it."""

    format: str
    original: Original
    separator: str | None = None  # Only where numbers are text in the user's own style.
    has_optional_columns: bool = False  # Its records need not all have the same.
    packed: bytes | None = None  # The file itself, if it is compressed.
    extras: dict[str, pa.Array] = field(default_factory=dict)  # Columns only when converted.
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


@contextmanager
def refusing_damage(
    what: str, remedy: str, signs: tuple[type[Exception], ...], where: Callable[[], str] = str
) -> Iterator[None]:
    """Turn the many ways in which a library fails on a damaged file into one error.

    ``signs`` are its own exceptions. ``where`` says how far the reading had come.
    """
    signs += (LookupError, OSError, ValueError)
    try:
        yield
    except InputError:
        raise
    except signs as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"It is not {what}, or is damaged{where()} ({reason}). {remedy}."
        ) from error
