"""Which column is the target, which the id, and which are attributes."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.errors import InputError
from cbr.files.grid import ID, IGNORED, NOMINAL, NUMERIC, TARGET, TEXT, Column, Grid, shown
from cbr.files.inference.columns import ColumnReader, Distinct, Parsed
from cbr.files.inference.numbers import is_number, plain_numbers
from cbr.targets import REGRESSION, looks_continuous

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*)|.*[a-z](ID|Id)")
_COUNTER_NAME = re.compile(
    r"(?i)unnamed: 0|index|#|rownames|((case|row|record|serial)[\W_]?)?(no\.?|nr\.?|number|num)?"
)
_TARGET_NAMES = {"class", "label", "target"}


@dataclass
class Roles:
    """What each column is used as, and the values of those that are used."""

    uses: list[str]
    attributes: dict[int, Parsed] = field(default_factory=dict)
    labels: Array = field(default_factory=lambda: np.empty(0))
    ids: Array | None = None


def assign_roles(
    grid: Grid,
    reader: ColumnReader,
    task: str,
    target: object,
    id: object,
    ignore: Collection[object],
    nominal: Collection[object],
) -> Roles:
    """Give every column its use. What the user names overrules what the file or a guess says."""
    ignored, forced = _positions(grid, ignore), _positions(grid, nominal)
    key = None if id is None else grid.find(id)
    aim = _default_target(grid, task, {*ignored, key}) if target is None else grid.find(target)
    if aim in ignored or aim == key:
        raise InputError(f"{grid.columns[aim].name!r} is the target, so it has no other use.")
    roles = Roles([IGNORED] * len(grid.columns))
    roles.uses[aim] = TARGET
    for at, column in enumerate(grid.columns):
        if at in (aim, key) or at in ignored:
            continue
        if at in forced:
            parsed = Parsed(NOMINAL, reader.categories(column, literally=True))
        elif _is_id(column, at):
            key = at if key is None else key
            continue
        elif column.kind == IGNORED:
            continue
        else:
            parsed = reader.attribute(column)
        roles.uses[at] = parsed.kind
        if parsed.kind != TEXT:
            roles.attributes[at] = parsed
    if key is None:
        texts = (at for at, use in enumerate(roles.uses) if use == TEXT)
        key = next((at for at in texts if _could_name_cases(grid.columns[at])), None)
    if key is not None:
        distinct = Distinct(grid.columns[key].cells)
        roles.uses[key], roles.ids = ID, np.array(distinct.values, dtype=object)[distinct.codes]
    if task == REGRESSION:
        numbers = reader.quantities(grid.columns[aim], required=True)
        roles.labels = numbers.values if numbers else roles.labels
    else:
        roles.labels = _classes(grid, reader, aim, aim in forced)
    if target is None and grid.target is None and (other := _named_as_target(grid, aim)):
        reader.cautions.append(f"The target is the last column.{other}")
    return roles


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


def _is_id(column: Column, at: int) -> bool:
    if column.name.lower() == "id":
        return True
    by_name = _ID_NAME.fullmatch(column.name[-100:])
    if not (by_name or _COUNTER_NAME.fullmatch(column.name) or (at == 0 and not column.named)):
        return False
    size, distinct = len(column.cells), len(set(column.cells))
    values = plain_numbers(column.cells)
    if by_name:
        return 2 * distinct > size and (values is None or not np.any(values % 1 > 0))
    if values is None or not np.isfinite(values).all() or np.any(values % 1):
        return False
    counts_rows = distinct == size and (column.named or (size > 9 and np.ptp(values) == size - 1))
    return counts_rows or (distinct >= 0.9 * size > 9 and bool(np.median(values) >= 1e5))


def _could_name_cases(column: Column) -> bool:
    cells = column.cells
    return all(cells) and len(set(cells)) >= 0.9 * len(cells) and max(map(len, cells)) <= 60


def _classes(grid: Grid, reader: ColumnReader, aim: int, literally: bool) -> Array:
    column = grid.columns[aim]
    labels = reader.categories(column, literally)
    if literally or column.kind == NOMINAL:
        return labels
    about, other = f"The target {column.name!r}", _named_as_target(grid, aim)
    distinct = set(labels) - {None}
    if 2 * sum(map(is_number, distinct)) > len(distinct):
        numbers = reader.quantities(column)
        if numbers and looks_continuous(numbers.values[~np.isnan(numbers.values)]):
            raise InputError(
                f"{about} looks continuous: it has {len(distinct):,} different numbers. Give "
                f"--task regression, another --target, or --nominal {column.name!r} if they are "
                f"classes.{other}"
            )
        if numbers:
            labels[np.isnan(numbers.values)] = None
    if len(distinct) == pd.notna(labels).sum() > 3:
        raise InputError(
            f"{about} is different in every case, so it is not a class. Name another with "
            f"--target.{other}"
        )
    if twins := reader.twins(column, labels):
        raise InputError(f"{twins} Correct it, or give --nominal {column.name!r} to keep both.")
    if broken := [label for label in distinct if "\n" in label]:
        place = grid.place(int(np.argmax(labels == broken[0])))
        raise InputError(
            f"The label at {place}, {shown(broken[0])}, spans lines. Check its quotes."
        )
    return labels
