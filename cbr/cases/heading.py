"""The columns of a case base, and where they are among those of new rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Ints
from cbr.cases.attribute import Attribute, repeats
from cbr.cases.cells.column import NUMERIC, VECTOR, Cells
from cbr.cases.cells.text import tidy
from cbr.cases.vectors import component_names
from cbr.errors import InputError, listed

_MOST_NAMED = 8
_UNNAMED = re.compile(r"Unnamed: (\d+)")
_RENAMED_COPY = re.compile(r"(.*)\.\d+", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Places:
    """Where the case base's columns are among new ones. None is a column that is not there."""

    attributes: Sequence[int | None]
    target: int | None = None
    id: int | None = None
    is_spread: bool = False  # A vector has a column for each of its numbers, from its place on.


@dataclass(frozen=True, eq=False, kw_only=True)
class Heading:
    """The columns of a case base. Named ones go by name, and others by position."""

    attributes: tuple[Attribute, ...]
    # Labels that were given in Python have no name.
    target: Attribute = field(default_factory=lambda: Attribute(name="", kind=NUMERIC))
    id: str | None = None  # Never a saved row index, which names no case across files.
    order: tuple[str | None, ...] = ()  # Only with no header: each field's name, None if empty.

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each column of values. A vector has one for each of its numbers."""
        parts = (component_names(each.name, each.width) or [each.name] for each in self.attributes)
        return tuple(name for part in parts for name in part)

    @cached_property
    def starts(self) -> Ints:
        """Each attribute's first column of values."""
        widths = np.array([each.width or 1 for each in self.attributes], dtype=np.int64)
        return np.cumsum(widths) - widths

    @cached_property
    def vectors(self) -> list[Attribute]:
        """The attributes that hold vectors, or text that becomes them."""
        return [each for each in self.attributes if each.kind == VECTOR]

    @cached_property
    def is_of_an_array(self) -> bool:
        """Whether the attributes are called 0, 1, 2 and so on, which are no names."""
        return are_positions(self.names)

    def places_in_file(self, cells: Cells) -> Places:
        """Find the columns in a file. It may leave out those that are empty or 0 throughout."""
        names = [column.name for column in cells.columns]
        if not any(column.named for column in cells.columns):
            if not self.order:
                wanted = listed((each.name for each in self.attributes), _MOST_NAMED)
                raise InputError(
                    f"It has no header. Name its columns as in the case base: {wanted}."
                )
            return self._by_position(cells.width, [column.position for column in cells.columns])
        places = self._by_name(names)
        if cells.omits_zeros and all(each.name.isdecimal() for each in self.attributes):
            if self.order and "0" not in names:
                raise InputError(
                    "Its indices start at 1, and the case base's at 0. Write it as CSV."
                )
            return replace(places, target=cells.target)
        lists = [at for at, column in enumerate(cells.columns) if column.kind == VECTOR]
        if places.attributes == [None] and len(lists) == len(self.vectors) == 1:
            # X_test beside X_train, or an array with no name: there is nothing else it could be.
            target = cells.target if places.target is None else places.target
            return replace(places, attributes=lists, target=target)
        return self._complete(places, names)

    def places_in_frame(self, frame: pd.DataFrame) -> Places:
        """Find the attributes in a frame, which may have come from an array or from read_csv."""
        given, width = [str(name) for name in frame.columns], frame.shape[1]
        wanted = {each.name for each in self.attributes}
        is_unnamed = are_positions(given)
        goes_by_position = is_unnamed or (self.is_of_an_array and not wanted <= set(given))
        if tuple(given) == self.names or (goes_by_position and width == len(self.names)):
            return Places(attributes=self.starts.tolist(), is_spread=True)
        if goes_by_position and (self.is_of_an_array or not self.order):
            raise self._other_width(width)
        if is_unnamed:
            return self._by_position(width, range(width))
        names = [_name_in_file(name, wanted) for name in given]
        is_spread = bool(self.vectors) and set(self.names) <= set(names)
        if is_spread:  # As another case base holds them.
            firsts = {component_names(each.name, 1)[0]: each.name for each in self.vectors}
            names = [firsts.get(name, name) for name in names]
        return replace(self._complete(self._by_name(names), names), is_spread=is_spread)

    def _by_name(self, names: Sequence[str]) -> Places:
        found = {key: at for at, key in enumerate(zip(names, repeats(names), strict=True))}

        def place(attribute: Attribute) -> int | None:
            at = found.get((attribute.name, attribute.repeat))
            return found.get((tidy(attribute.name), attribute.repeat)) if at is None else at

        return Places(
            attributes=[place(each) for each in self.attributes],
            target=place(self.target) if self.target.name else None,
            id=found.get((self.id, 0)) if self.id else None,
        )

    def _by_position(self, width: int, fields: Sequence[int]) -> Places:
        """Match ``width`` fields, of which only some may be there as columns.

        They are all of the case base's, or those but the target, or only the attributes.
        """
        attributes = [each.name for each in self.attributes]
        filled = [name for name in self.order if name is not None]
        layouts: list[Sequence[str | None]] = []
        for order in (self.order, filled):
            layouts += [order, [name for name in order if name != self.target.name]]
        for layout in [*layouts, attributes]:
            if len(layout) == width:
                found = {layout[field]: at for at, field in enumerate(fields)}
                return Places(
                    attributes=[found.get(name) for name in attributes],
                    target=found.get(self.target.name),
                    id=found.get(self.id) if self.id else None,
                )
        raise InputError(
            f"It has {width} columns. The case base has no header, so give its {len(filled)} "
            f"columns in their order, or {len(filled) - 1} without the target."
        )

    def _complete(self, places: Places, names: Sequence[str]) -> Places:
        """Name the attributes that are not there, if there are any."""
        pairs = zip(self.attributes, places.attributes, strict=True)
        lacking = [attribute.name for attribute, at in pairs if at is None]
        if not lacking:
            return places
        if self.order:
            raise InputError(
                "Its columns have names, and the case base's have none. Leave out the header."
            )
        taken = {*places.attributes, places.target, places.id}
        spare = {name.casefold(): name for at, name in enumerate(names) if at not in taken}
        close = get_close_matches(lacking[0].casefold(), spare, n=1)
        close = list(spare) if len(spare) == 1 else close
        named = listed(map(repr, lacking), _MOST_NAMED)
        hint = f" If {spare[close[0]]!r} is {lacking[0]!r}, rename it." if close else ""
        raise InputError(
            f"It lacks the case base's column{'s' * (len(lacking) > 1)} {named}. Columns are "
            f"matched by name, and a cell may be empty.{hint}"
        )

    def _other_width(self, width: int) -> InputError:
        if len(self.attributes) == len(self.vectors) == 1:
            return other_vectors(width, self.vectors[0])
        return InputError(f"X has {width} features, but the case base has {len(self.names)}.")


def other_vectors(width: int, attribute: Attribute) -> InputError:
    """Return the error for vectors that are not as long as the case base's."""
    return InputError(
        f"Its vectors have {width:,} numbers, and those in the case base's {attribute.name!r} have "
        f"{attribute.width:,}. Make both with the same model."
    )


def are_positions(names: Sequence[str]) -> bool:
    """Say whether names are 0, 1, 2 and so on, as those of an array's columns are."""
    return all(name == str(at) for at, name in enumerate(names))


def _name_in_file(name: str, wanted: set[str]) -> str:
    """Undo what pandas does to a header's names, and do what we do to them."""
    if name in wanted:
        return name
    if unnamed := _UNNAMED.fullmatch(name):
        return f"column{int(unnamed[1]) + 1}"
    copy = _RENAMED_COPY.fullmatch(name)
    candidates = [tidy(name), tidy(name).removeprefix("# "), tidy(copy[1] if copy else name)]
    return next((each for each in candidates if each in wanted), name)
