"""A file of queries or test cases, read as its case base was."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.cases.cells.column import NOMINAL, NUMERIC, VECTOR, Value, as_value
from cbr.cases.cells.quantities import Parsed, QuantityReader
from cbr.cases.cells.text import tidy
from cbr.cases.vectors import as_columns, side_by_side
from cbr.errors import InputError
from cbr.files import matching
from cbr.files.conversion import in_style, new_columns
from cbr.files.excerpts import Excerpts
from cbr.files.formats.registry import converter, grid_of
from cbr.files.grid import Grid, NewColumn
from cbr.files.inference.embeddings import vectors_as_decided
from cbr.files.inference.roles import ids_in
from cbr.files.parsing import GivenParsing, Parsing, Style
from cbr.files.source import Hints, Source, packed_for
from cbr.files.writing import writing_to
from cbr.runtime.storage import FilePath


@dataclass(frozen=True, repr=False)
class QueryFile:
    """A file that ``read_queries`` has read.

    Attributes
    ----------
    frame
        The attributes, in the case base's order. A date is its seconds since 1970, and a
        vector has a column for each of its numbers.
    labels
        Typed like the case base's, with None or NaN in a gap. None if the file has no target.
    ids
        From the case base's id column if the file has it, and else positions from 0.
    notes
        What was skipped on the way to the records, such as a title or a totals row.
    """

    path: Path
    frame: pd.DataFrame
    labels: Array | None
    ids: Array
    notes: list[str]
    _grid: Grid
    _parsed: dict[int, Parsed]
    _target: int | None
    _decimal: str | None  # For new numbers.

    def check_writable(self, path: FilePath, name: str | None = None) -> None:
        """Refuse, before any work is done, an output that could not hold a new column."""
        with writing_to(path):
            self._check_name(name)
            if writer := converter(self._grid, self.path, Path(path)):
                writer.check(self._grid)
            else:
                self._grid.original.check_extensible()

    def with_column(self, name: str, values: Iterable[object], path: FilePath) -> bytes:
        """Return the file with one more column, in the format that the path asks for."""
        path, grid, cells = Path(path), self._grid, [as_value(each) for each in values]
        if len(cells) != len(self.frame):
            raise InputError(f"There are {len(cells)} values for {len(self.frame)} queries.")
        with writing_to(path):
            self._check_name(name)
            if writer := converter(grid, self.path, path):
                columns = new_columns(grid, self._parsed, np.ones(len(cells), dtype=bool))
                kind = NOMINAL if any(isinstance(cell, str | bool) for cell in cells) else NUMERIC
                content = writer.bytes_of([*columns, NewColumn(name, kind, cells)], path.stem)
            else:
                content = grid.original.extended(name, [self._local(cell) for cell in cells])
        return packed_for(path, content)

    def excerpts(self) -> Excerpts:
        """As ``CaseFile.excerpts``, for a file that has the target."""
        if self._target is None:
            raise InputError(f"{self.path.name} has no labels.")
        return Excerpts(self.path, self._grid, self._parsed, self._target)

    def _local(self, cell: Value) -> Value:
        if not isinstance(cell, float):
            return cell
        return in_style(self._grid, Style(name="", kind=NUMERIC, decimal=self._decimal), cell)

    def _check_name(self, name: str | None) -> None:
        if any(column.name == name for column in self._grid.columns):
            raise InputError(f"{self.path.name} has a column {name!r} already. Rename it there.")


def read_queries(
    path: FilePath,
    parsing: GivenParsing,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    model: FilePath | None = None,
) -> QueryFile:
    """Read a file in any format by the decisions that ``parsing`` records.

    Columns are matched by name, or by position where neither file has a header. The options are
    those of ``load``, and ``decimal`` overrules the case base's mark. ``model`` says where its
    sentence model now is.
    """
    path, decided = Path(path), Parsing.of(parsing)
    if model is not None:
        moved = (replace(each, model=each.model and str(model)) for each in decided.attributes)
        decided = replace(decided, attributes=tuple(moved))
    hints = Hints(
        encoding=encoding,
        separator=separator,
        header=header,
        sheet=sheet,
        names=_expected_names(decided),
        usual_encoding=decided.encoding,
        vector_width=decided.vectors[0].width if decided.vectors else None,
    )
    try:
        return _read(path, grid_of(Source.open(path, hints)), decided, decimal)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _expected_names(parsing: Parsing) -> frozenset[str]:
    target = parsing.target.name if parsing.target else None
    names = [*(style.name for style in parsing.attributes), target, parsing.id]
    return frozenset(() if parsing.order else map(tidy, filter(None, names)))


def _read(path: Path, grid: Grid, parsing: Parsing, decimal: str | None) -> QueryFile:
    places, reader = _places(grid, parsing), QuantityReader(grid, decimal, parsing.missing)
    size = len(grid.lines)
    parsed: dict[int, Parsed] = {}

    def values_at(at: int | None, style: Style) -> Array:
        if at is None:
            return np.full(size, 0.0 if grid.omits_zeros else np.nan)
        if style.kind == VECTOR:
            parsed[at] = vectors_as_decided(grid, grid.columns[at], style)
        elif style.kind == NOMINAL:
            parsed[at] = matching.categories_as_decided(grid.columns[at], style, parsing)
        else:
            parsed[at] = reader.as_decided(grid.columns[at], style)
        return parsed[at].decoded()

    columns = list(map(values_at, places.attributes, parsing.attributes))
    labels = None
    if parsing.target and places.target is not None:
        labels = matching.typed_alike(values_at(places.target, parsing.target), parsing.target)
    ids = np.arange(size) if places.id is None else ids_in(grid.columns[places.id])
    grid.release()
    marks = {each.style.decimal for each in parsed.values()}
    return QueryFile(
        path=path.absolute(),
        frame=_frame_of(columns, parsing),
        labels=labels,
        ids=ids,
        notes=grid.notes,
        _grid=grid,
        _parsed=parsed,
        _target=places.target,
        _decimal=decimal or ("," if "," in marks else None),
    )


def _frame_of(columns: list[Array], parsing: Parsing) -> pd.DataFrame:
    pairs = zip(columns, parsing.attributes, strict=True)
    if not parsing.vectors:
        series = {at: pd.Series(each, dtype=each.dtype) for at, each in enumerate(columns)}
        return pd.DataFrame(series).set_axis([each.name for each in parsing.attributes], axis=1)
    return side_by_side(
        [
            as_columns(values, style.name)
            if style.kind == VECTOR
            else pd.DataFrame({style.name: values}, dtype=values.dtype)
            for values, style in pairs
        ]
    )


def _places(grid: Grid, parsing: Parsing) -> matching.Places:
    names = [column.name for column in grid.columns]
    if not any(column.named for column in grid.columns):
        if not parsing.order:
            listed = ", ".join(style.name for style in parsing.attributes[:8])
            raise InputError(f"It has no header. Name its columns as in the case base: {listed}.")
        # A column that is empty throughout has a position, but is not in the grid.
        by_field = matching.places_by_position(parsing, grid.width)
        at = {column.position: at for at, column in enumerate(grid.columns)}
        return matching.Places(
            attributes=[at.get(-1 if field is None else field) for field in by_field.attributes],
            target=None if by_field.target is None else at.get(by_field.target),
            id=None if by_field.id is None else at.get(by_field.id),
        )
    places = matching.places_by_name(parsing, names)
    if grid.omits_zeros and all(style.name.isdecimal() for style in parsing.attributes):
        if parsing.order and "0" not in names:
            raise InputError("Its indices start at 1, and the case base's at 0. Write it as CSV.")
        return replace(places, target=grid.target)
    lists = [at for at, column in enumerate(grid.columns) if column.kind == VECTOR]
    if places.attributes == [None] and len(lists) == len(parsing.vectors) == 1:
        # X_test beside X_train, or an array with no name: there is nothing else that it could be.
        target = grid.target if places.target is None else places.target
        return replace(places, attributes=[*lists], target=target)
    matching.check_complete(parsing, places, names)
    return places
