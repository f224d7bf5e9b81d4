"""A file of queries or test cases, read as its case base was."""

from dataclasses import dataclass
from pathlib import Path

from cbr.arrays import Array
from cbr.cases.cells.text import tidy
from cbr.cases.schema import Coded
from cbr.cases.table import Table
from cbr.errors import faults_of
from cbr.files.formats.registry import grid_of
from cbr.files.inference.columns import ColumnReader
from cbr.files.inference.free_form import as_solutions, free_form_in
from cbr.files.records import FileRecords
from cbr.files.source import Hints, Source
from cbr.runtime.storage import FilePath
from cbr.similarity.sentences import GivenModel


@dataclass(frozen=True, repr=False)
class QueryFile:
    """A file that ``read_queries`` has read.

    Attributes
    ----------
    coded
        Its rows, which a reasoner takes as queries.
    notes
        What was skipped on the way to the records, such as a title or a totals row.
    records
        Its rows, as they were given.
    """

    path: Path
    coded: Coded
    notes: list[str]
    records: FileRecords

    def free_form(self, target: str) -> Array:
        """Return the solutions with a similarity that a column holds."""
        grid = self.records.grid
        column = grid.columns[grid.find(target)]
        return as_solutions(free_form_in(grid, ColumnReader(grid, None, ()), column))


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
    model: GivenModel | None = None,
) -> QueryFile:
    """Read a file in any format as the cases of a table were read, and check it against them.

    ``labelled`` and ``is_batch`` are as in ``Schema.code``, and the other options as in ``load``.
    ``model`` says where the cases' sentence model now is.
    """
    path, schema = Path(path), table.schema if model is None else table.schema.with_model(model)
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
    with faults_of(path):
        grid = grid_of(Source.open(path, hints))
        coded = schema.code(
            grid, table.sample, labelled=labelled, is_batch=is_batch, decimal=decimal
        )
    grid.release()
    records = FileRecords.of(path.absolute(), grid, coded.columns, coded.target_column)
    return QueryFile(path=path.absolute(), coded=coded, notes=grid.notes, records=records)
