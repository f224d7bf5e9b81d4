"""A table of our own making, read again after someone has filled it in."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from cbr.cases.cells.text import tidied
from cbr.errors import InputError, faults_of
from cbr.files.formats.registry import grid_of
from cbr.files.source import Hints, Source
from cbr.runtime.storage import FilePath


@dataclass(frozen=True, kw_only=True)
class FilledForm:
    """Some columns as text, and where a user will find each record."""

    columns: dict[str, list[str]]
    places: list[str]
    has_decimal_commas: bool


def read_form(path: FilePath, names: Collection[str]) -> FilledForm:
    """Return those of the named columns that a file has. Headings may be in any letter case."""
    spellings = frozenset(case(name) for name in names for case in (str, str.title, str.upper))
    with faults_of(path):
        grid = grid_of(Source.open(Path(path), Hints(names=spellings)))
    columns = {}
    for column in grid.columns:
        if (name := column.name.lower()) in columns:
            raise InputError(f"{path}: Two columns are called {name!r}. Rename one.")
        if name in names:
            columns[name] = tidied(column.text()).to_pylist()
    places = [grid.place(record) for record in range(len(grid.lines))]
    return FilledForm(columns=columns, places=places, has_decimal_commas=grid.may_be_local)
