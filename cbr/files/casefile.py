"""A file of cases: what was understood of it, and how to write some of its records back."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cbr.arrays import Array, Mask
from cbr.cases.attribute import Parsed, repeats
from cbr.cases.casebase import CaseBase
from cbr.cases.cells.column import as_text, as_value, shown
from cbr.cases.cells.spelling import TEXTUAL
from cbr.cases.cells.text import Distinct, ids_in, tidy
from cbr.cases.origin import Origin
from cbr.cases.schema import Schema
from cbr.cases.table import Table
from cbr.errors import InputError, faults_of, one_or_many
from cbr.files.formats.registry import grid_of
from cbr.files.grid import Grid
from cbr.files.inference.columns import ColumnReader
from cbr.files.inference.free_form import as_solutions
from cbr.files.inference.identifiers import is_row_index
from cbr.files.inference.roles import assign_roles
from cbr.files.inference.uses import Roles, Wishes
from cbr.files.labels import with_labels
from cbr.files.records import FileRecords
from cbr.files.source import Hints, Source
from cbr.files.summary import Summary, about_guesses, summary_lines, summary_of
from cbr.files.writing import check_outputs
from cbr.runtime.storage import FilePath, write_atomically
from cbr.similarity.sentences import GivenModel
from cbr.solutions import CLASSIFICATION, Solutions, kind_of

_YES = {"1", "1.0", "x", "y", "yes", "t", "true"}
_NO = {"", "?", "0", "0.0", "n", "no", "f", "false"}


@dataclass(frozen=True, repr=False)
class CaseFile:
    """A file that ``load`` has read.

    Attributes
    ----------
    path, cases
        The file, and its case base.
    summary
        What was understood: the target, each column's use, missing cells, notes and cautions.
    records
        Its rows, as they were given.
    """

    path: Path
    cases: CaseBase
    summary: Summary
    records: FileRecords
    _inputs: tuple[Path, ...]  # It, and any file of its labels.

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self.summary))

    def write(self, positions: Any, path: FilePath, *, force: bool = False) -> None:
        """Write the records at these positions, such as ``result.kept``, in the file's order.

        In the input's format they are untouched. The input is never overwritten, and another
        file only with ``force``.
        """
        check_outputs([path], self._inputs, force)
        write_atomically(path, self.render(positions, path), private_as=self._inputs)

    def render(
        self, positions: ArrayLike, path: FilePath, relabelled: Mapping[int, object] | None = None
    ) -> bytes:
        """Return the bytes that ``write`` would put at this path.

        ``relabelled`` gives some records, by position, a new label. Only those cells change.
        """
        records = self.records.relabelled(relabelled or {})
        return records.take(np.unique(np.asarray(positions))).to_bytes(path)

    def check_writable(self, path: FilePath) -> None:
        """Refuse, before any work is done, an output that could not hold the records truly."""
        self.records.check_writable(path)

    def marked(self, column: object) -> Mask:
        """Return which records a column marks with yes, true, x or 1."""
        return marked_in(self.records.grid, column)

    def cells(self, column: int, positions: ArrayLike) -> list[str]:
        """Return some cells of the column at this position, as the file spells them."""
        return self.records.grid.columns[column].text().fill_null("").take(positions).to_pylist()


def marked_in(grid: Grid, column: object) -> Mask:
    """As ``CaseFile.marked``, for the cells of any file."""
    distinct = Distinct(grid.columns[grid.find(column)].text())
    grid.release()
    marks = [mark.lower() for mark in distinct.values]
    strays = np.array([mark not in _YES | _NO for mark in marks])
    if strays.any():
        raise InputError(
            f"The column {column!r} has {shown(marks[strays.argmax()])} at "
            f"{grid.place(distinct.first(strays))}. Mark cases with yes, true, x or 1, "
            "and the others with no, false, 0 or nothing."
        )
    return np.array([mark in _YES for mark in marks])[distinct.codes]


def load(
    path: FilePath,
    target: str | int | None = None,
    *,
    task: str = CLASSIFICATION,
    id: str | int | None = None,
    group: str | int | None = None,
    time: str | int | None = None,
    text: str | int | None = None,
    model: GivenModel | None = None,
    labels: FilePath | None = None,
    ignore: Collection[str | int] = (),
    nominal: Collection[str | int] = (),
    missing: Collection[str | float] | str | float = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    metric: str | None = None,
    weights: Any = None,
    tolerance: float | None = None,
) -> CaseFile:
    """Read a file, and keep what is needed to write its records back untouched.

    ``target`` defaults to the file's declared target, else its last column. It, ``id``, ``group``,
    ``time``, ``ignore`` and ``nominal`` take columns by name or position, and overrule every
    guess; so do ``encoding``, ``separator``, ``decimal``, ``header`` and ``sheet``. ``missing``
    lists more values that stand for none, such as -999. ``text`` names a column to embed by a
    sentence ``model``, which is a name, a folder or a function from a list of texts to their
    vectors. ``labels`` is the file of an ``.npy`` file's labels. The rest go to ``CaseBase``.
    The ``task`` ``"retrieval"`` reads a file that has no target.
    """
    kind = kind_of(task)
    if model is not None and text is None and not kind.are_free_form:
        raise InputError("A model embeds a column of text. Name that column with --text.")
    path, markers = Path(path), _markers(missing)
    hints = Hints(
        encoding=encoding,
        separator=separator,
        header=header,
        sheet=sheet,
        has_labels=labels is None and kind.are_present,
    )
    wishes = Wishes(
        task=task,
        target=target,
        id=id,
        group=group,
        time=time,
        ignore=ignore,
        nominal=nominal,
        weighted=set(weights.keys()) if hasattr(weights, "keys") else (),
        text=text,
        model=model,
        metric=metric,
    )
    with faults_of(path):
        source = Source.open(path, hints)
        grid = grid_of(source)
        if labels is not None:
            grid = with_labels(grid, Path(labels), encoding)
        reader = ColumnReader(grid, decimal, markers)
        roles = assign_roles(grid, reader, wishes)
        ids = None if roles.key is None else ids_in(grid.columns[roles.key])
        grid.release()
        cases = CaseBase(
            Table(roles.table.values, _schema(grid, roles, markers, encoding)),
            None if roles.target is None else _solutions(roles.parsed[roles.target], kind),
            metric,
            task,
            solution_model=model if kind.are_free_form else None,
            weights=weights,
            ids=ids,
            tolerance=tolerance,
            groups=roles.groups,
            times=roles.times,
            texts=roles.texts,
        )
    summary = summary_of(grid, roles, cases, reader)
    identity = {"file": path.name, "sha256": source.sha256()}
    origin = Origin(path=path.absolute(), target=summary["target"], sha256=identity["sha256"])
    return CaseFile(
        path=path.absolute(),
        cases=cases.replace(origin=origin),
        summary=identity | summary,
        records=FileRecords.of(path.absolute(), grid, roles.parsed, roles.target),
        _inputs=tuple(Path(each).absolute() for each in (path, labels) if each is not None),
    )


def read(path: FilePath, target: str | int | None = None, **options: Any) -> CaseBase:
    """Return the case base in a file. The options are those of ``load``.

    It warns of each caution, and of any column that a guess made the id or left out.
    """
    file = load(path, target, **options)
    for caution in [*about_guesses(file.summary), *file.summary["cautions"]]:
        warnings.warn(f"{path}: {caution}", stacklevel=2)
    return file.cases


def _solutions(target: Parsed, kind: type[Solutions]) -> Any:
    """Return the targets. Classes that are numbers were checked already, however many differ."""
    if kind.are_free_form:
        return as_solutions(target)
    if target.attribute.type == TEXTUAL:
        return target.decoded()
    labels = target.attribute.as_labels(target.values)
    classes: Array = np.array(target.categories, dtype=labels.dtype)
    return pd.Categorical(labels, pd.Index(classes, dtype=labels.dtype))


def _markers(missing: Collection[str | float] | str | float) -> tuple[str, ...]:
    return tuple(tidy(as_text(as_value(each))) for each in one_or_many(missing))


def _schema(grid: Grid, roles: Roles, missing: tuple[str, ...], encoding: str | None) -> Schema:
    earlier = list(repeats(column.name for column in grid.columns))
    attributes = {
        at: replace(parsed.attribute, repeat=earlier[at]) if earlier[at] else parsed.attribute
        for at, parsed in roles.parsed.items()
    }
    names = {column.position: column.name for column in grid.columns}
    key = None if roles.key is None else grid.columns[roles.key]
    has_header = any(column.named for column in grid.columns)
    return Schema(
        target=Schema(attributes=()).target
        if roles.target is None
        else attributes.pop(roles.target),
        attributes=tuple(attributes.values()),
        id=None if key is None or is_row_index(grid, key) else key.name,
        order=() if has_header else tuple(names.get(at) for at in range(grid.width)),
        missing=missing,
        encoding=encoding,
    )
