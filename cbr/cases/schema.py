"""A case base's attributes, and how any new rows are coded and checked against them."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Mask
from cbr.cases import mismatches
from cbr.cases.attribute import Attribute, Parsed, as_categories, repeats
from cbr.cases.cells.column import NOMINAL, NUMERIC, VECTOR, Cells
from cbr.cases.cells.decided import DecidedReader, GivenColumn
from cbr.cases.cells.spelling import MISSING_TO_PANDAS, essence
from cbr.cases.cells.text import NO_CATEGORY, ids_in
from cbr.cases.frames import LARGEST, as_frame, check_finite, is_polars, plain_numbers
from cbr.cases.heading import Heading, Places, are_positions
from cbr.cases.vectors import spread
from cbr.errors import Caution, InputError
from cbr.limits import check_size, check_vector_size
from cbr.similarity.sentences import GivenModel


@dataclass(frozen=True, eq=False, kw_only=True)
class Coded:
    """New rows in a case base's coding.

    Their ``schema`` is the case base's, with any new categories and classes at the end, so every
    known one keeps its code. The fields after ``cautions`` are only for a file.
    """

    schema: "Schema"
    values: Floats
    cautions: list[str] = field(default_factory=list)
    targets: Floats = field(default_factory=lambda: np.empty(0))  # If they were asked for.
    ids: Array | None = None  # If it has the case base's column of ids.
    target_column: int | None = None
    columns: Mapping[int, Parsed] = field(default_factory=dict)  # Those that were read, by place.

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labels(self) -> Array:
        """The targets, spelled as the case base's are."""
        return self.schema.target.as_labels(self.targets)

    def warn(self) -> None:
        """Give each caution as a warning."""
        for caution in self.cautions:
            warnings.warn(caution, Caution, stacklevel=2)


@dataclass(frozen=True, eq=False, kw_only=True)
class Schema(Heading):
    """What a case base's columns hold and how they are written. Its classes are the target's.

    Queries, test cases and batches all go through ``code``, from a file or from Python.
    """

    missing: tuple[str, ...] = ()  # What the user called missing.
    encoding: str | None = None  # If the user named one.

    @classmethod
    def of(cls, attributes: Collection[Attribute]) -> Self:
        """Return the schema of attributes that were given in Python."""
        names = [each.name for each in attributes]
        numbered = zip(attributes, repeats(names), strict=True)
        return cls(
            attributes=tuple(replace(each, repeat=n) if n else each for each, n in numbered),
            order=(*names, "") if are_positions(names) else (),
        )

    @cached_property
    def categories(self) -> tuple[pd.Index | None, ...]:
        """The categories of each column of values, or None for a numeric one."""
        return tuple(each.categories for each in self.attributes for _ in range(each.width or 1))

    @cached_property
    def nominal(self) -> Mask:
        """Which columns of values are nominal."""
        return np.array([each is not None for each in self.categories], dtype=bool)

    def with_classes(self, classes: Array) -> Self:
        """Return the schema with just these classes, in this order."""
        target = replace(self.target, kind=NOMINAL, categories=as_categories(classes.tolist()))
        return replace(self, target=target)

    def with_labels(self, labels: Array) -> tuple[Self, Floats]:
        """Return the schema with any new classes, and the codes of labels that Python gave.

        A label that is written like a known class, as 1 is like "1", is that class.
        """
        codes, distinct = pd.factorize(labels)
        known = self.target.codes
        by_text = {str(each): each for each in known}
        found = [
            each if each in known else by_text.get(str(each), each) for each in distinct.tolist()
        ]
        target, targets = self.target.including(found)
        grown = self if target is self.target else replace(self, target=target)
        return grown, np.append(targets, np.nan)[codes]

    def with_target_named(self, name: str) -> Self:
        """Return the schema, knowing what the column of labels is called."""
        return replace(self, target=replace(self.target, name=name))

    def with_model(self, given: GivenModel) -> Self:
        """Return the schema, knowing where its sentence model now is."""
        moved = (
            replace(each, model=each.model.moved_to(given)) if each.model else each
            for each in self.attributes
        )
        return replace(self, attributes=tuple(moved))

    def pruned(self, values: Floats, fixed: Mapping[int, int]) -> tuple[Self, Floats]:
        """Return the schema without the categories that no case has, and the values recoded.

        ``fixed`` says, by column of values, how many of the first categories keep their codes.
        A category also stays if a query of it would otherwise be read as something else.
        """
        if not self.nominal.any():
            return self, values
        values, attributes = np.array(values), list(self.attributes)
        for place, (attribute, at) in enumerate(zip(self.attributes, self.starts, strict=True)):
            if (known := attribute.categories) is not None:
                present = ~np.isnan(values[:, at])
                codes = values[present, at].astype(np.int64)
                used = np.union1d(np.arange(fixed.get(int(at), 0)), codes)
                alike = set(map(essence, [*known[used], *NO_CATEGORY, *MISSING_TO_PANDAS]))
                used = np.flatnonzero([essence(each) in alike for each in known])
                dropped = attribute.dropped + len(known) - len(used)
                attributes[place] = replace(attribute, categories=known[used], dropped=dropped)
                values[present, at] = used.searchsorted(codes)
        return replace(self, attributes=tuple(attributes)), values

    def code(
        self,
        rows: Any,
        among: Floats | None = None,
        *,
        labelled: bool = False,
        is_batch: bool = False,
        decimal: str | None = None,
    ) -> Coded:
        """Code new rows, and refuse or remark on those that do not look like the cases.

        Parameters
        ----------
        rows
            The ``Cells`` of a file, or whatever ``CaseBase`` takes as X. If the cases are texts,
            also a text or a list of them.
        among
            The values of the cases, or of a fair sample. The rows are compared with them, and a
            column that is empty there takes its type from the rows.
        labelled
            Whether a file must have the target, which is otherwise passed over.
        is_batch
            Whether the rows will join the cases, so that new categories are to be expected.
        decimal
            A decimal mark that overrules the case base's.
        """
        if is_a_file := isinstance(rows, Cells):
            reader = DecidedReader(rows, decimal, self.missing)
            coded = self._code_file(rows, reader, among, labelled, is_batch)
        else:
            coded = self._code_python(rows, among, is_batch)
        check_finite(coded.values, self.names)
        is_hurried = not is_a_file and len(coded) < mismatches.FEWEST_ROWS
        if among is None or among.dtype == np.float32 or is_hurried:  # Vectors are float32.
            return coded
        singles = [each for each in self.attributes if each.kind != VECTOR]
        at = self.starts[[each.kind != VECTOR for each in self.attributes]]
        found = mismatches.about_values(singles, coded.values[:, at], among[:, at])
        return replace(coded, cautions=[*coded.cautions, *found])

    def _code_python(self, rows: Any, among: Floats | None, is_batch: bool) -> Coded:
        is_an_array = type(rows) is np.ndarray and rows.dtype.kind in "fiu"
        if is_an_array and rows.shape[1:] == (len(self.names),) and self._is_plain.all():
            return Coded(schema=self, values=np.array(rows, dtype=np.float64, order="C"))
        frame = self._as_frame(rows)
        places = self.places_in_frame(frame)
        if (few := self._as_they_stand(frame, places)) is not None:
            return Coded(schema=self, values=few)
        cells = Cells(columns=[], lines=np.arange(len(frame)), unit="row {}")
        values, columns = self._empty_values(len(frame)), {}
        at = np.array(places.attributes, dtype=np.int64)
        is_plain = self._is_plain & plain_numbers(frame)[at]
        values[:, self.starts[is_plain]] = frame.iloc[:, at[is_plain]].to_numpy(np.float64)
        for place in np.flatnonzero(~is_plain).tolist():
            first, width = self.starts[place], self.attributes[place].width
            if width and places.is_spread:
                values[:, first : first + width] = _numbers_of(frame.iloc[:, at[place] :], width)
            else:
                columns[place] = frame.iloc[:, at[place]]
        reader = DecidedReader(cells, None, self.missing)
        return replace(self._read(reader, columns, values, among, is_batch), columns={})

    def _code_file(
        self,
        cells: Cells,
        reader: DecidedReader,
        among: Floats | None,
        labelled: bool,
        is_batch: bool,
    ) -> Coded:
        places = self.places_in_file(cells)
        if labelled and places.target is None:
            raise InputError(
                f"It lacks the target column {self.target.name!r}."
                if self.target.name
                else "It has no column that is known to hold the labels. Name one with --target."
            )
        values = self._empty_values(len(cells.lines))
        values[:] = 0 if cells.omits_zeros else np.nan
        found = {place: at for place, at in enumerate(places.attributes) if at is not None}
        given = {place: cells.columns[at] for place, at in found.items()}
        coded = self._read(reader, given, values, among, is_batch)
        columns = {found[place]: parsed for place, parsed in coded.columns.items()}
        if labelled and places.target is not None:
            labels = columns[places.target] = reader.labels(
                cells.columns[places.target], self.target
            )
            if self.target.kind == NOMINAL:
                coded = replace(coded, schema=replace(coded.schema, target=labels.attribute))
            coded = replace(coded, targets=labels.values, target_column=places.target)
        ids = None if places.id is None else ids_in(cells.columns[places.id])
        return replace(coded, ids=ids, columns=columns)

    def _read(
        self,
        reader: DecidedReader,
        columns: Mapping[int, GivenColumn],
        values: Floats,
        among: Floats | None,
        is_batch: bool,
    ) -> Coded:
        """Read some attributes' columns into ``values``."""
        attributes, read, cautions = list(self.attributes), {}, reader.cautions
        for place, column in columns.items():
            known, first = self.attributes[place], self.starts[place]
            try:
                parsed = reader.read(column, known)
                is_as_known = known.kind != NOMINAL or bool(known.codes or known.dropped)
            except InputError:
                if among is None or not np.isnan(among[:, first]).all():
                    raise
                is_as_known = False
            if not is_as_known:
                parsed = reader.first_values(column, known)
            if not is_as_known or known.kind == NOMINAL:
                attributes[place] = parsed.attribute
                cautions += mismatches.about_categories(known, parsed, is_batch)
            target = values[:, first : first + known.width] if known.width else values[:, first]
            target[:] = parsed.values
            read[place] = Parsed(parsed.attribute, target)
        has_grown = attributes != list(self.attributes)
        schema = replace(self, attributes=tuple(attributes)) if has_grown else self
        return Coded(schema=schema, values=values, cautions=cautions, columns=read)

    def _as_frame(self, rows: Any) -> pd.DataFrame:
        """A text, a list of texts or a Series is the one column of a case base of vectors."""
        if len(self.attributes) == len(self.vectors) == 1:
            cells = [rows] if isinstance(rows, str) else rows
            is_a_column = len(getattr(cells, "shape", ())) == 1
            is_a_list = isinstance(cells, list | tuple)
            if is_a_column or (is_a_list and any(isinstance(each, str) for each in cells)):
                column = as_frame(cells).iloc[:, 0] if is_polars(cells) else list(cells)
                return pd.DataFrame({self.vectors[0].name: pd.Series(column, dtype=object)})
        return spread(as_frame(rows))[0] if self.is_of_an_array else as_frame(rows)

    def _as_they_stand(self, frame: pd.DataFrame, places: Places) -> Floats | None:
        """Spare a few rows of ordinary numbers and known categories the cost of pandas."""
        if len(frame) >= mismatches.FEWEST_ROWS or not (places.is_spread and self._is_simple):
            return None
        rows = frame.to_numpy(object).tolist()
        for row in rows:
            for at, (cell, attribute) in enumerate(zip(row, self.attributes, strict=True)):
                if type(cell) not in (str, int, float, bool):
                    return None
                if attribute.kind == NOMINAL:
                    row[at] = attribute.codes.get(cell)
                if row[at] is None or isinstance(row[at], str) or abs(row[at]) > LARGEST:
                    return None
        return np.array(rows, dtype=np.float64).reshape(frame.shape)

    def _empty_values(self, size: int) -> Floats:
        (check_vector_size if self.vectors else check_size)(size, len(self.names))
        return np.empty((size, len(self.names)))

    @cached_property
    def _is_plain(self) -> Mask:
        """In which attributes a number means just itself: no missing value, date or thousands."""
        plain = (each.kind == NUMERIC and not each.whole for each in self.attributes)
        return np.fromiter(plain, dtype=bool) & (not self.missing)

    @cached_property
    def _is_simple(self) -> bool:
        has_style = any(each.whole or each.pattern or each.width for each in self.attributes)
        return not (has_style or self.missing)


def _numbers_of(frame: pd.DataFrame, width: int) -> Floats:
    try:
        return frame.iloc[:, :width].to_numpy(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A vector must hold numbers: {error}.") from error
