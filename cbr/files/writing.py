"""Where it is safe to write, and tables of our own making."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Mask
from cbr.errors import InputError
from cbr.files.formats.detection import suffix_of
from cbr.files.grid import NOMINAL, NUMERIC, TARGET, Grid
from cbr.files.inference.roles import Roles
from cbr.storage import FilePath

CONVERSIONS = (".csv", ".tsv", ".xlsx", ".arff")
_LIKE_A_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_HARMLESS = re.compile(r"[-+]?[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def check_outputs(outputs: Iterable[FilePath], inputs: Iterable[FilePath], force: bool) -> None:
    """Refuse to write over an input, twice to one file, or without ``force`` over any file."""
    paths, sources = list(map(Path, outputs)), list(map(Path, inputs))
    for path in paths:
        if any(_same_file(path, source) for source in sources):
            raise InputError(f"{path} is the input, which is never overwritten. Name another file.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if path.exists() and not force:
            raise InputError(f"{path} exists. Name another file, or give --force to replace it.")
        folder = path.resolve().parent
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is missing or read-only.")
    for first, second in combinations(paths, 2):
        if _same_file(first, second):
            raise InputError(f"{second} is named for two outputs. Give each its own file.")


def _same_file(first: Path, second: Path) -> bool:
    both = first.exists() and second.exists()
    return first.samefile(second) if both else first.resolve() == second.resolve()


def table_bytes(frame: pd.DataFrame, path: FilePath) -> bytes:
    """Return a table as xlsx, TSV or else CSV, by the path's ending. Text is never a formula."""
    rows = [list(map(str, frame.columns))]
    rows += [list(map(_cell, row)) for row in frame.to_numpy(object).tolist()]
    suffix = suffix_of(Path(path))
    if suffix == ".xlsx":
        from cbr.files.formats.workbook import workbook_of

        return workbook_of(rows)
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter="\t" if suffix == ".tsv" else ",")
    writer.writerows([_defused(cell) for cell in row] for row in rows)
    return stream.getvalue().encode()


def _cell(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return None
    return value if isinstance(value, int | float) and math.isfinite(value) else str(value)


def _defused(cell: Any) -> Any:
    risky = isinstance(cell, str) and _LIKE_A_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if risky else cell


def converted(grid: Grid, roles: Roles, kept: Mask, path: Path) -> bytes:
    """Return the kept records in another format: numbers as numbers, and the rest as text."""
    columns, kinds = [], []
    for at, (column, use) in enumerate(zip(grid.columns, roles.uses, strict=True)):
        values: Any = column.cells
        if use in (NUMERIC, NOMINAL):
            values = roles.attributes[at].values
        elif use == TARGET:
            values, use = roles.labels, NUMERIC if roles.labels.dtype == float else NOMINAL
        if use == NUMERIC:
            values = [int(x) if x.is_integer() and abs(x) < 1e15 else x for x in values.tolist()]
        columns.append(pd.Series(values, dtype=object, name=column.name))
        kinds.append(use)
    if grid.target is not None:  # These formats can only declare a target by putting it last.
        columns.append(columns.pop(grid.target))
        kinds.append(kinds.pop(grid.target))
    frame = pd.concat(columns, axis=1)
    if suffix_of(path) == ".arff":
        return _arff(frame, kinds, kept, path.name.partition(".")[0])
    return table_bytes(frame[kept], path)


def _arff(frame: pd.DataFrame, kinds: Sequence[str], kept: Mask, relation: str) -> bytes:
    lines = [f"@relation {_arff_cell(relation)}"]
    for (name, column), kind in zip(frame.items(), kinds, strict=True):
        declared = "numeric" if kind == NUMERIC else "string"
        if kind == NOMINAL:
            declared = f"{{{','.join(map(_arff_cell, column.dropna().unique()))}}}"
        lines.append(f"@attribute {_arff_cell(name)} {declared}")
    rows = (",".join(map(_arff_cell, row)) for row in frame[kept].to_numpy().tolist())
    return "\n".join([*lines, "@data", *rows, ""]).encode()


def _arff_cell(value: Any) -> str:
    if not isinstance(value, str):
        return "?" if pd.isna(value) else repr(value)
    escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return f"'{value.translate(str.maketrans(escapes))}'"
