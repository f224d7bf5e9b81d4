"""A file of queries or test cases, read as its case base was."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbr.cases.attribute import Attribute
from cbr.cases.cells.column import NOMINAL, NUMERIC, Value, as_value
from cbr.cases.cells.text import tidy
from cbr.cases.schema import Coded
from cbr.cases.table import Table
from cbr.errors import InputError
from cbr.files.conversion import in_style, new_columns
from cbr.files.excerpts import Excerpts
from cbr.files.formats.registry import converter, grid_of
from cbr.files.grid import Grid, NewColumn
from cbr.files.source import Hints, Source, packed_for
from cbr.files.writing import writing_to
from cbr.runtime.storage import FilePath


@dataclass(frozen=True, repr=False)
class QueryFile:
    """A file that ``read_queries`` has read.

    Attributes
    ----------
    coded
        Its rows, which a reasoner takes as queries.
    notes
        What was skipped on the way to the records, such as a title or a totals row.
    """

    path: Path
    coded: Coded
    notes: list[str]
    _grid: Grid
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
        if len(cells) != len(self.coded):
            raise InputError(f"There are {len(cells)} values for {len(self.coded)} queries.")
        with writing_to(path):
            self._check_name(name)
            if writer := converter(grid, self.path, path):
                columns = new_columns(grid, self.coded.columns, np.ones(len(cells), dtype=bool))
                kind = NOMINAL if any(isinstance(cell, str | bool) for cell in cells) else NUMERIC
                content = writer.bytes_of([*columns, NewColumn(name, kind, cells)], path.stem)
            else:
                content = grid.original.extended(name, [self._local(cell) for cell in cells])
        return packed_for(path, content)

    def excerpts(self) -> Excerpts:
        """As ``CaseFile.excerpts``, for a file that has the target."""
        if self.coded.target_column is None:
            raise InputError(f"{self.path.name} has no labels.")
        return Excerpts(self.path, self._grid, self.coded.columns, self.coded.target_column)

    def _local(self, cell: Value) -> Value:
        if not isinstance(cell, float):
            return cell
        return in_style(self._grid, Attribute(name="", kind=NUMERIC, decimal=self._decimal), cell)

    def _check_name(self, name: str | None) -> None:
        if any(column.name == name for column in self._grid.columns):
            raise InputError(f"{self.path.name} has a column {name!r} already. Rename it there.")


def read_queries(
    path: FilePath,
    table: Table,
    *,
    labelled: bool = False,
    is_batch: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    model: FilePath | None = None,
) -> QueryFile:
    """Read a file in any format as the cases of a table were read, and check it against them.

    ``labelled`` and ``is_batch`` are as in ``Schema.code``, and the other options as in ``load``.
    ``model`` says where the cases' sentence model now is.
    """
    path, schema = Path(path), table.schema
    if model is not None:
        moved = (replace(each, model=each.model and str(model)) for each in schema.attributes)
        schema = replace(schema, attributes=tuple(moved))
    names = [*(each.name for each in schema.attributes), schema.target.name, schema.id]
    hints = Hints(
        encoding=encoding,
        separator=separator,
        header=header,
        sheet=sheet,
        names=frozenset(() if schema.order else map(tidy, filter(None, names))),
        usual_encoding=schema.encoding,
        vector_width=schema.vectors[0].width if schema.vectors else None,
        prefers_test=not is_batch,
    )
    try:
        grid = grid_of(Source.open(path, hints))
        coded = schema.code(
            grid, table.sample, labelled=labelled, is_batch=is_batch, decimal=decimal
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    grid.release()
    marks = {each.attribute.decimal for each in coded.columns.values()}
    return QueryFile(
        path=path.absolute(),
        coded=coded,
        notes=grid.notes,
        _grid=grid,
        _decimal=decimal or ("," if "," in marks else None),
    )
