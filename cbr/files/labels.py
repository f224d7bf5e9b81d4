"""An array of vectors whose labels are in a file of their own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cbr.arrays import Mask
from cbr.cases.cells.column import Column, Value
from cbr.errors import InputError, faults_of
from cbr.files.formats.registry import grid_of
from cbr.files.grid import Grid, Original
from cbr.files.source import Hints, Source, suffix_of


def with_labels(grid: Grid, path: Path, encoding: str | None) -> Grid:
    """Add the columns of another file, row by row. A ``.txt`` file has one label to a line."""
    if grid.format != "npy":
        raise InputError("--labels is for an .npy file. Here, name the labels with --target.")
    is_a_list = suffix_of(path) in ("", ".txt")
    hints = Hints(encoding=encoding)
    with faults_of(f"Its labels, {path}"):
        given = replace(hints, separator="\t", header=False) if is_a_list else hints
        other = grid_of(Source.open(path, given))
    if len(other.lines) != len(grid.lines):
        raise InputError(
            f"It has {len(grid.lines):,} rows, and {path} has {len(other.lines):,}. Give each row "
            "one label; a .txt file has no header."
        )
    if len(other.columns) == 1 and not other.columns[0].named:
        other.columns[0].name = "label"
    return replace(
        grid,
        columns=grid.columns + other.columns,
        original=_Apart(),
        target=None if other.target is None else len(grid.columns) + other.target,
        release=other.release,
    )


class _Apart(Original):
    """Records that lie in two files, so that neither could be written alone."""

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        raise _parted()

    def check_editable(self) -> None:
        raise _parted()


def _parted() -> InputError:
    return InputError(
        "An .npy file would part the vectors from their labels. Write .npz, which holds both."
    )
