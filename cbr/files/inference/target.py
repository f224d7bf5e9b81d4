"""Which column is the target, and whether it holds classes."""

import shlex
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from cbr.cases.attribute import Parsed, as_categories
from cbr.cases.cells.column import NOMINAL, NUMERIC, VECTOR, Column, shown
from cbr.cases.cells.numbers import is_number
from cbr.cases.cells.spelling import Speller
from cbr.cases.targets import looks_continuous
from cbr.errors import InputError
from cbr.files.grid import IGNORED, TARGET_NAMES, Grid
from cbr.files.inference.columns import ColumnReader, without_categories
from cbr.files.inference.embeddings import words_of_prose
from cbr.files.inference.identifiers import is_id
from cbr.solutions import kind_of

_MORE_TARGET_NAMES = ("labels", "intent", "route", "category", "y")
_SOLUTION_NAMES = ("solution", "answer", "response", "repair", "resolution")
_NO_TARGET = " If the cases have no labels, give --no-target."
_FEW_CASES = 20  # So few may have long labels that hardly repeat.
_TYPES = {
    pa.types.is_integer: "integer",
    pa.types.is_floating: "float",
    pa.types.is_boolean: "boolean",
}


def default_target(grid: Grid, task: str, taken: Collection[int | None], has_text: bool) -> int:
    """Return the target that the file declares, or else its last column.

    Beside vectors or text, which often come last, a name such as "label" decides first.
    """
    if grid.target is not None:
        return grid.target
    free = [at for at in range(len(grid.columns)) if at not in taken]
    if free and kind_of(task).are_free_form:
        named = (at for at in free if grid.columns[at].name.lower() in _SOLUTION_NAMES)
        return next(named, free[-1])
    if has_text or any(grid.columns[at].kind == VECTOR for at in free):
        return _target_beside_vectors(grid, free)
    if len(free) < 2:
        raise InputError(
            "It needs a column of labels and at least one attribute, but has fewer columns than "
            "that. If each line was read as one column, give --separator." + _NO_TARGET
        )
    if kind_of(task).has_classes and grid.columns[free[-1]].kind == NUMERIC:
        for at in free:
            if grid.columns[at].kind == NOMINAL and grid.columns[at].name.lower() == "class":
                return at
    return free[-1]


def named_as_target(grid: Grid, aim: int) -> str:
    """Return advice if another column is called what targets are called."""
    names = [each.name for each in grid.columns if each.name.lower() in TARGET_NAMES]
    if not names or grid.columns[aim].name in names:
        return ""
    return f" For {names[0]!r}, give --target {names[0]}."


def classes_in(grid: Grid, reader: ColumnReader, aim: int, literally: bool) -> Parsed:
    """Read a column as classes, or say why it holds none. They keep any type that they have."""
    return _with_their_type(grid.columns[aim], _classes(grid, reader, aim, literally))


def _target_beside_vectors(grid: Grid, free: list[int]) -> int:
    singles = [at for at in free if grid.columns[at].kind not in (VECTOR, IGNORED)]
    names = {grid.columns[at].name.lower(): at for at in free if grid.columns[at].kind != VECTOR}
    for name in (*TARGET_NAMES, *_MORE_TARGET_NAMES):
        if name in names:
            return names[name]
    for at in reversed(singles):
        if not (is_id(grid, grid.columns[at]) or words_of_prose(grid.columns[at])):
            return at
    raise InputError(
        "It has no column of labels. Add one, or name it with --target. If its solutions are free "
        f"text or vectors, give --task solutions.{_NO_TARGET}"
    )


def _with_their_type(column: Column, labels: Parsed) -> Parsed:
    if column.plain is not True or labels.categories is None:
        return labels
    stored = column.read().type
    kinds = (kind for is_it, kind in _TYPES.items() if is_it(stored))
    if (kind := next(kinds, None)) is None:
        return labels
    speller = Speller((), kind, ())
    classes = [speller.category(each, was_typed=True) for each in labels.categories]
    return Parsed(replace(labels.attribute, categories=as_categories(classes)), labels.values)


def _classes(grid: Grid, reader: ColumnReader, aim: int, literally: bool) -> Parsed:
    column = grid.columns[aim]
    labels = reader.categories(column, literally)
    if literally or column.kind == NOMINAL or labels.categories is None:
        return labels
    about, other = f"The target {column.name!r}", named_as_target(grid, aim)
    distinct = list(labels.categories)
    if 3 * len(distinct) > len(labels.values) > _FEW_CASES and words_of_prose(column):
        raise InputError(
            f"{about} is free text, so it is not a class. If it is each case's solution, give "
            f"--task solutions. To compare the cases by it, give --text {shlex.quote(column.name)};"
            f" or name another --target.{other}{_NO_TARGET}"
        )
    if 2 * sum(map(is_number, distinct)) > len(distinct):
        numbers = reader.quantities(column)
        if numbers and looks_continuous(numbers.values[~np.isnan(numbers.values)]):
            raise InputError(
                f"{about} looks continuous: it has {len(distinct):,} different numbers. Give "
                f"--task regression, another --target, or --nominal {column.name!r} if they are "
                f"classes.{other}{_NO_TARGET}"
            )
        if numbers:
            labels = without_categories(labels, np.isnan(numbers.values))
    if len(distinct) == pd.notna(labels.values).sum() > 3:
        raise InputError(
            f"{about} is different in every case, so it is not a class. Name another with "
            f"--target, or give --task solutions.{other}{_NO_TARGET}"
        )
    if twins := reader.twins(column, labels):
        raise InputError(f"{twins} Correct it, or give --nominal {column.name!r} to keep both.")
    if broken := [code for code, label in enumerate(distinct) if "\n" in label]:
        place = grid.place(int(np.argmax(labels.values == broken[0])))
        raise InputError(
            f"The label at {place}, {shown(distinct[broken[0]])}, spans lines. Check its quotes."
        )
    return labels
