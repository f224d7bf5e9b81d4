"""Which column is the target, which the id, and which are attributes."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats
from cbr.errors import InputError
from cbr.files.grid import (
    GROUP,
    ID,
    IGNORED,
    NOMINAL,
    NUMERIC,
    TARGET,
    TEXT,
    TIME,
    Column,
    Grid,
    shown,
)
from cbr.files.inference.cells import Distinct
from cbr.files.inference.columns import ColumnReader, without_categories
from cbr.files.inference.identifiers import could_name_cases, is_id
from cbr.files.inference.numbers import is_number
from cbr.files.inference.quantities import Parsed
from cbr.files.inference.suspects import caution_about
from cbr.table import Table
from cbr.targets import REGRESSION, looks_continuous

_TARGET_NAMES = {"class", "label", "target"}
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """The columns that the user named, each by name or position. They overrule every guess."""

    task: str
    target: object
    id: object
    group: object
    time: object
    ignore: object
    nominal: object
    weighted: Collection[object]  # A column that has a weight is meant as an attribute.


@dataclass
class Roles:
    """What each column is used as, and the values of those that are used."""

    uses: list[str]
    target: int
    table: Table
    parsed: dict[int, Parsed]  # The attributes and the target, by column.
    key: int | None  # The column of ids.
    guessed: list[int] = field(default_factory=list)  # Those set aside without being asked.
    groups: Array | None = None
    times: Floats | None = None


def assign_roles(grid: Grid, reader: ColumnReader, wishes: Wishes) -> Roles:
    """Give every column its use."""
    ignored, forced = _positions(grid, wishes.ignore), _positions(grid, wishes.nominal)
    key, group, time = (
        None if each is None else grid.find(each) for each in (wishes.id, wishes.group, wishes.time)
    )
    taken = {*ignored, key, group, time}
    is_default = wishes.target is None
    aim = _default_target(grid, wishes.task, taken) if is_default else grid.find(wishes.target)
    if aim in taken:
        raise InputError(f"{grid.columns[aim].name!r} is the target, so it has no other use.")
    free = [at for at in range(len(grid.columns)) if at != aim and at not in taken]
    roles = _read_attributes(grid, reader, free, forced, wishes.weighted)
    _choose_id(grid, reader, roles, key)
    roles.target, roles.uses[aim] = aim, TARGET
    if not roles.parsed:
        raise _no_attributes(grid, roles)
    if wishes.task == REGRESSION:
        roles.parsed[aim] = reader.required_quantities(grid.columns[aim])
    else:
        roles.parsed[aim] = _classes(grid, reader, aim, aim in forced)
    if time is not None:
        times = reader.required_quantities(grid.columns[time])
        roles.uses[time], roles.times = TIME, _on_every_case(grid, roles, time, times, TIME)
    if group is not None:
        groups = reader.categories(grid.columns[group], literally=group in forced)
        roles.uses[group], roles.groups = GROUP, _on_every_case(grid, roles, group, groups, GROUP)
    if is_default and grid.target is None and (other := _named_as_target(grid, aim)):
        reader.cautions.append(f"The target is the last column.{other}")
    return roles


def ids_in(column: Column) -> Array:
    """Return a column's cells as the names of cases."""
    distinct = Distinct(column.text())
    return distinct.values[distinct.codes]


def _read_attributes(
    grid: Grid,
    reader: ColumnReader,
    free: list[int],
    forced: set[int],
    weighted: Collection[object],
) -> Roles:
    """Read each free column straight into the table, so that no second copy is ever held."""
    values = np.empty((len(grid.lines), len(free)))
    uses, read = [IGNORED] * len(grid.columns), {}
    for at in free:
        column = grid.columns[at]
        if at in forced:
            parsed: Parsed | None = reader.categories(column, literally=True)
        elif column.name not in weighted and is_id(grid, column):
            uses[at] = ID
            continue
        elif column.kind == IGNORED:
            continue
        else:
            parsed = reader.attribute(column)
        uses[at] = parsed.style.kind if parsed else TEXT
        if parsed:
            values[:, len(read)] = parsed.values
            read[at] = parsed.style, parsed.categories
    values = _first_columns(values, len(read))
    columns = [grid.columns[at] for at in read]
    caution_about(grid, reader, columns, [uses[at] for at in read], values)
    return Roles(
        uses=uses,
        target=-1,
        table=Table(values, tuple(c.name for c in columns), tuple(k for _, k in read.values())),
        parsed={
            at: Parsed(style, values[:, place], categories)
            for place, (at, (style, categories)) in enumerate(read.items())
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


def _choose_id(grid: Grid, reader: ColumnReader, roles: Roles, given: int | None) -> None:
    """Keep one id: the user's, or the first that looks like one, or else text that could be."""
    alike = [at for at, use in enumerate(roles.uses) if use == ID]
    texts = (at for at, use in enumerate(roles.uses) if use == TEXT)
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


def _no_attributes(grid: Grid, roles: Roles) -> InputError:
    aside = [
        f"{column.name!r} ({'free text' if use == TEXT else use})"
        for column, use in zip(grid.columns[:8], roles.uses, strict=False)
    ]
    return InputError(
        f"It has no usable attribute, only {', '.join(aside)}. Turn text into numbers "
        "first, such as embeddings, or give --nominal for a column of categories."
    )


def _on_every_case(grid: Grid, roles: Roles, at: int, parsed: Parsed, use: str) -> Array:
    lacking = np.isnan(parsed.values) & ~np.isnan(roles.parsed[roles.target].values)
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
    for each in (
        wanted if isinstance(wanted, Collection) and not isinstance(wanted, str) else [wanted]
    ):
        several = isinstance(each, str) and each not in names
        found.update(map(grid.find, str(each).split(",") if several else [each]))
    return found


def _default_target(grid: Grid, task: str, taken: Collection[int | None]) -> int:
    if grid.target is not None:
        return grid.target
    free = [at for at in range(len(grid.columns)) if at not in taken]
    if len(free) < 2:
        raise InputError(
            "It needs a column of labels and at least one attribute, but has fewer columns than "
            "that. If each line was read as one column, give --separator."
        )
    if task != REGRESSION and grid.columns[free[-1]].kind == NUMERIC:
        for at in free:
            if grid.columns[at].kind == NOMINAL and grid.columns[at].name.lower() == "class":
                return at
    return free[-1]


def _named_as_target(grid: Grid, aim: int) -> str:
    names = [each.name for each in grid.columns if each.name.lower() in _TARGET_NAMES]
    if not names or grid.columns[aim].name in names:
        return ""
    return f" For {names[0]!r}, give --target {names[0]}."


def _classes(grid: Grid, reader: ColumnReader, aim: int, literally: bool) -> Parsed:
    column = grid.columns[aim]
    labels = reader.categories(column, literally)
    if literally or column.kind == NOMINAL or labels.categories is None:
        return labels
    about, other = f"The target {column.name!r}", _named_as_target(grid, aim)
    distinct = list(labels.categories)
    if 2 * sum(map(is_number, distinct)) > len(distinct):
        numbers = reader.quantities(column)
        if numbers and looks_continuous(numbers.values[~np.isnan(numbers.values)]):
            raise InputError(
                f"{about} looks continuous: it has {len(distinct):,} different numbers. Give "
                f"--task regression, another --target, or --nominal {column.name!r} if they are "
                f"classes.{other}"
            )
        if numbers:
            labels = without_categories(labels, np.isnan(numbers.values))
    if len(distinct) == pd.notna(labels.values).sum() > 3:
        raise InputError(
            f"{about} is different in every case, so it is not a class. Name another with "
            f"--target.{other}"
        )
    if twins := reader.twins(column, labels):
        raise InputError(f"{twins} Correct it, or give --nominal {column.name!r} to keep both.")
    if broken := [code for code, label in enumerate(distinct) if "\n" in label]:
        place = grid.place(int(np.argmax(labels.values == broken[0])))
        raise InputError(
            f"The label at {place}, {shown(distinct[broken[0]])}, spans lines. Check its quotes."
        )
    return labels
