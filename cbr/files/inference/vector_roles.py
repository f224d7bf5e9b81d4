"""The uses of the columns in a file whose substance is vectors or free text."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np

from cbr.cases.attribute import Parsed
from cbr.cases.cells.column import TEXT, VECTOR
from cbr.cases.cells.text import texts_in
from cbr.cases.schema import Schema
from cbr.cases.table import Table
from cbr.errors import listed
from cbr.files.grid import ID, IGNORED, Grid
from cbr.files.inference import embeddings
from cbr.files.inference.columns import ColumnReader
from cbr.files.inference.identifiers import is_id
from cbr.files.inference.uses import Roles, Wishes
from cbr.limits import check_size, check_vector_size

_WORDS_FOR_AN_ATTRIBUTE = 2  # With more than so many for each, a file is mostly free text.
_TEXT_NAMES = {"text", "sentence", "utterance", "query", "question", "prompt"}


def embeddings_among(grid: Grid, lists: Sequence[int]) -> list[int]:
    """Return the columns of vectors. Beside floats, lists of integers are tokens or masks."""
    return [at for at in lists if not grid.columns[at].whole] or list(lists)


def prose_among(grid: Grid, columns: Sequence[int]) -> dict[int, float]:
    """Return how many words a cell has in each column of free text, the wordiest first."""
    words = {at: embeddings.words_of_prose(grid.columns[at]) for at in columns}
    return {at: words[at] for at in sorted(words, key=lambda at: -words[at]) if words[at]}


def set_aside(grid: Grid, reader: ColumnReader, free: Sequence[int]) -> Roles:
    """Return roles with no attribute yet: beside vectors, the other columns only describe."""
    uses = [IGNORED] * len(grid.columns)
    for at in free:
        column = grid.columns[at]
        if column.kind != IGNORED and is_id(grid, column):
            uses[at] = ID
        elif column.name.lower() in _TEXT_NAMES or embeddings.words_of_prose(column):
            uses[at] = TEXT
    if left := [grid.columns[at] for at in free if uses[at] == IGNORED]:
        names = listed((repr(column.name) for column in left), 8)
        reader.cautions.append(
            f"Only the vectors are compared, and not {names}. Confirm it with --ignore, or give "
            "--metric heom to compare by every column."
        )
    nothing = Table(np.empty((len(grid.lines), 0)), Schema(attributes=()))
    guessed = [at for at in free if uses[at] == ID]
    return Roles(uses=uses, target=None, table=nothing, parsed={}, key=None, guessed=guessed)


def add_vectors(
    grid: Grid, reader: ColumnReader, roles: Roles, columns: Sequence[int], wishes: Wishes
) -> None:
    """Read or embed these columns, and put them after any other attributes."""
    if wishes.text is None:
        read = {at: embeddings.vectors_in(grid, grid.columns[at]) for at in columns}
        texts = [at for at, use in enumerate(roles.uses) if use == TEXT]
        for at in [*prose_among(grid, texts), *texts][:1]:
            roles.texts = texts_in(grid.columns[at])
    else:
        column = grid.columns[columns[0]]
        roles.texts = texts_in(column)
        if len(empty := np.flatnonzero(roles.texts == "")):
            reader.cautions.append(
                f"Column {column.name!r} has no text at {grid.place(empty[0])} ({len(empty):,} in "
                "all). Such cases count as copies of each other."
            )
        read = {columns[0]: embeddings.embedded(column, roles.texts, wishes.model)}
    roles.table = _with_vectors(roles.table, list(read.values()))
    starts = roles.table.schema.starts[-len(read) :]
    for (at, parsed), first in zip(read.items(), starts, strict=True):
        roles.uses[at] = VECTOR
        attribute = parsed.attribute
        how = f"is embedded by {attribute.model} as" if attribute.model else "holds"
        grid.notes.append(f"{attribute.name!r} {how} vectors of {attribute.width:,} numbers.")
        roles.parsed[at] = Parsed(attribute, roles.table.values[:, first : first + attribute.width])
    if len(read) > 1:
        reader.cautions.append("The vectors are joined end to end; --ignore leaves some out.")
    if wishes.metric is None:
        grid.notes.append("Vectors are compared by cosine; --metric names another way.")


def caution_about_prose(
    grid: Grid, reader: ColumnReader, roles: Roles, prose: Mapping[int, float]
) -> None:
    """Say so if most of what the file says plays no part in comparing its cases."""
    if sum(prose.values()) >= _WORDS_FOR_AN_ATTRIBUTE * len(roles.table.names):
        column = grid.columns[next(iter(prose))]
        roles.unread_text = column.name
        reader.caution(
            [column],
            f"Most of this file is the free text in {column.name!r}, which is not compared, so the "
            f"results say nothing about it. Give --text {shlex.quote(column.name)} to compare the "
            "cases by what they say.",
        )


def _with_vectors(table: Table, read: Sequence[Parsed]) -> Table:
    schema = Schema(attributes=(*table.schema.attributes, *(each.attribute for each in read)))
    (check_size if table.names else check_vector_size)(len(table), len(schema.names))
    parts = [table.values] if table.names else []
    parts += [each.values for each in read]
    return Table(parts[0] if len(parts) == 1 else np.hstack(parts), schema)
