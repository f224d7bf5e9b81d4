"""Which column is the target, which the id, and which are attributes."""

import shlex
from collections.abc import Collection

import numpy as np

from cbr.arrays import Array, Floats
from cbr.cases.attribute import Attribute, Parsed
from cbr.cases.cells.column import TEXT, VECTOR
from cbr.cases.schema import Schema
from cbr.cases.table import Table
from cbr.errors import InputError, one_or_many
from cbr.files.grid import ARFF_WEIGHT, GROUP, ID, IGNORED, LIBSVM_QID, TARGET, TIME, Grid
from cbr.files.inference import vector_roles
from cbr.files.inference.columns import ColumnReader
from cbr.files.inference.free_form import free_form_in
from cbr.files.inference.identifiers import could_name_cases, is_id, rank_as_id
from cbr.files.inference.suspects import caution_about
from cbr.files.inference.target import classes_in, default_target, named_as_target
from cbr.files.inference.uses import Roles, Wishes
from cbr.solutions import Solutions, kind_of

_CELLS_AT_ONCE = 2**18


def assign_roles(grid: Grid, reader: ColumnReader, wishes: Wishes) -> Roles:
    """Give every column its use."""
    ignored, forced = _positions(grid, wishes.ignore), _positions(grid, wishes.nominal)
    named = (wishes.id, wishes.group, wishes.time, wishes.text)
    key, group, time, text = (None if each is None else grid.find(each) for each in named)
    taken = {*ignored, key, group, time, text}
    kind, aim = kind_of(wishes.task), _target(grid, wishes, taken, has_text=text is not None)
    free = [at for at in range(len(grid.columns)) if at != aim and at not in taken]
    lists = [at for at in free if grid.columns[at].kind == VECTOR and at not in forced]
    vectors = [text] if text is not None else vector_roles.embeddings_among(grid, lists)
    free = [at for at in free if at not in lists]
    if vectors and wishes.metric in (None, "cosine"):
        roles = vector_roles.set_aside(grid, reader, free)
    else:
        roles = _read_attributes(grid, reader, free, forced, wishes.weighted)
    roles.guessed += [at for at in lists if at not in vectors]
    prose = vector_roles.prose_among(grid, [at for at in free if roles.uses[at] in (TEXT, ID)])
    _choose_id(grid, reader, roles, key, prose if vectors else ())
    if aim is not None:
        roles.target, roles.uses[aim] = aim, TARGET
    if not roles.parsed and not vectors:
        raise _no_attributes(grid, roles, prose)
    if aim is not None:
        roles.parsed[aim] = _solutions(grid, reader, kind, aim, aim in forced)
    if time is not None:
        times = reader.required_quantities(grid.columns[time])
        roles.uses[time], roles.times = TIME, _on_every_case(grid, roles, time, times, TIME)
    if group is not None:
        groups = reader.categories(grid.columns[group], literally=group in forced)
        roles.uses[group], roles.groups = GROUP, _on_every_case(grid, roles, group, groups, GROUP)
    if vectors:  # Last, so that no fault is found after the long work.
        vector_roles.add_vectors(grid, reader, roles, vectors, wishes)
    elif prose:
        vector_roles.caution_about_prose(grid, reader, roles, prose)
    is_guessed = wishes.target is None and grid.target is None
    if aim is not None and is_guessed and (other := named_as_target(grid, aim)):
        reader.cautions.append(f"The target is the last column.{other}")
    return roles


def _target(
    grid: Grid, wishes: Wishes, taken: Collection[int | None], has_text: bool
) -> int | None:
    kind = kind_of(wishes.task)
    if not kind.are_present:
        if wishes.target is not None:
            raise InputError("Give either --target or --no-target.")
        return None
    if wishes.target is None:
        aim = default_target(grid, wishes.task, taken, has_text)
    else:
        aim = grid.find(wishes.target)
    name = grid.columns[aim].name
    if aim in taken:
        raise InputError(f"{name!r} is the target, so it has no other use.")
    if grid.columns[aim].kind == VECTOR and not kind.are_free_form:
        raise InputError(
            f"The target {name!r} holds vectors. Name another, or give --task solutions."
        )
    return aim


def _solutions(
    grid: Grid, reader: ColumnReader, kind: type[Solutions], aim: int, literally: bool
) -> Parsed:
    if kind.are_free_form:
        return free_form_in(grid, reader, grid.columns[aim])
    if kind.is_averaged:
        return reader.required_quantities(grid.columns[aim])
    return classes_in(grid, reader, aim, literally)


def _read_attributes(
    grid: Grid,
    reader: ColumnReader,
    free: list[int],
    forced: set[int],
    weighted: Collection[object],
) -> Roles:
    """Read each free column straight into the table, so that no second copy is ever held."""
    values = np.empty((len(grid.lines), len(free)))
    uses = [IGNORED] * len(grid.columns)
    read: dict[int, Attribute] = {}
    for at in free:
        column = grid.columns[at]
        if at in forced:
            parsed: Parsed | None = reader.categories(column, literally=True)
        elif column.name in (ARFF_WEIGHT, LIBSVM_QID):
            continue
        elif column.name not in weighted and is_id(grid, column):
            uses[at] = ID
            continue
        elif column.kind == IGNORED:
            continue
        else:
            parsed = reader.attribute(column)
        uses[at] = parsed.attribute.kind if parsed else TEXT
        if parsed:
            parsed = parsed.sorted()
            values[:, len(read)] = parsed.values
            read[at] = parsed.attribute
    values = _first_columns(values, len(read))
    columns = [grid.columns[at] for at in read]
    caution_about(grid, reader, columns, [uses[at] for at in read], values)
    return Roles(
        uses=uses,
        target=None,
        table=Table(values, Schema(attributes=tuple(read.values()))),
        parsed={
            at: Parsed(attribute, values[:, place])
            for place, (at, attribute) in enumerate(read.items())
        },
        key=None,
        guessed=[at for at in free if at not in read],
    )


def _first_columns(values: Floats, count: int) -> Floats:
    """Return the first columns as a contiguous array, in the memory that holds them."""
    if count == values.shape[1]:
        return values
    packed = values.reshape(-1)[: len(values) * count].reshape(len(values), count)
    step = max(1, _CELLS_AT_ONCE // values.shape[1])
    for first in range(0, len(values), step):
        packed[first : first + step] = values[first : first + step, :count].copy()
    return packed


def _choose_id(
    grid: Grid, reader: ColumnReader, roles: Roles, given: int | None, shown: Collection[int]
) -> None:
    """Keep one id: the user's, or the likeliest of those that look like one, or else some text."""
    alike = [at for at, use in enumerate(roles.uses) if use == ID]
    alike.sort(key=lambda at: rank_as_id(grid, grid.columns[at]))
    texts = (at for at, use in enumerate(roles.uses) if use == TEXT and at not in shown)
    names = (
        at
        for at in texts
        if grid.columns[at] not in reader.codes and could_name_cases(grid.columns[at])
    )
    roles.key = given if given is not None else alike[0] if alike else next(names, None)
    for at in alike:
        roles.uses[at] = IGNORED
    if roles.key is not None:
        roles.uses[roles.key] = ID


def _no_attributes(grid: Grid, roles: Roles, prose: Collection[int]) -> InputError:
    aside = [
        f"{column.name!r} ({'free text' if use == TEXT or at in prose else use})"
        for at, (column, use) in enumerate(zip(grid.columns[:8], roles.uses, strict=False))
    ]
    name = next((shlex.quote(grid.columns[at].name) for at in prose), "COLUMN")
    return InputError(
        f"It has no usable attribute, only {', '.join(aside)}. Give --text {name} to compare the "
        "cases by what they say, or --nominal for a column of categories. If the solutions are "
        "free text too, add --task solutions; if there are none, --no-target."
    )


def _on_every_case(grid: Grid, roles: Roles, at: int, parsed: Parsed, use: str) -> Array:
    lacking = np.isnan(parsed.values)
    if roles.target is not None and roles.parsed[roles.target].values.ndim == 1:
        lacking &= ~np.isnan(roles.parsed[roles.target].values)
    if lacking.any():
        raise InputError(
            f"Column {grid.columns[at].name!r} has no {use} at {grid.place(int(lacking.argmax()))}"
            f" ({lacking.sum():,} in all). Give one to every case that has a label."
        )
    return parsed.decoded()


def _positions(grid: Grid, wanted: Collection[object] | object) -> set[int]:
    """Find columns. Commas separate several, unless the whole text is one column's name."""
    names = {column.name for column in grid.columns}
    found: set[int] = set()
    for each in one_or_many(wanted):
        several = isinstance(each, str) and each not in names
        found.update(map(grid.find, str(each).split(",") if several else [each]))
    return found
