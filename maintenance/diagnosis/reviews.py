"""The file in which a reviewer decides about suspects, and what those decisions come to.

A spreadsheet may have sorted its rows and respelled its cells, and the case base may have changed
since the audit. So a decision is applied only where all that names its case still agrees.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd

from cbr.cases.cells.column import as_value, shown
from cbr.cases.cells.text import tidy
from cbr.errors import InputError, faults_of, unknown
from cbr.files import CaseFile
from cbr.files.formats.delimited import defused
from cbr.files.forms import read_form
from cbr.files.grid import ID
from cbr.files.tables import as_label, as_list
from cbr.runtime.storage import FilePath

DECISIONS = KEEP, RELABEL, DELETE = "keep", "relabel", "delete"
COLUMNS = ("row", "id", "label", "suggested", "checksum", "decision")
_ROUNDING = 1e-4  # A spreadsheet saves a number as it shows it.

Line = Mapping[str, str]


@dataclass(kw_only=True)
class Review:
    """What a reviewer decided. Records go by their positions in the case base's file."""

    kept: set[int] = field(default_factory=set)
    relabelled: dict[int, object] = field(default_factory=dict)
    deleted: set[int] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


def checksum(file: CaseFile) -> str:
    """Return a mark of the file's content, which no spreadsheet takes for a number."""
    return f"sha-{file.summary['sha256'][:8]}"


def for_review(file: CaseFile, suspects: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    """Return an audit with its groups of duplicates, and an empty column for the decisions."""
    groups = suspects["row"].map(copies.set_index("row")["group"]).astype("Int64")
    return suspects.assign(duplicate_group=groups, checksum=checksum(file), decision=None)


def conflicts_for_review(file: CaseFile, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return a line for each case of each ``pair``. What is ``suggested`` is the other's label."""
    own = [name for name in ("row", "id", "text", "label") if name in pairs]
    others = pairs[[f"other_{name}" for name in own]].set_axis(own, axis=1)
    sides = (
        pairs[own].assign(suggested=pairs["other_label"]),
        others.assign(suggested=pairs["label"]),
    )
    lines = pd.concat(sides).sort_index(kind="stable").reset_index(names="pair")
    return lines.assign(checksum=checksum(file), decision=None)


def read_review(path: FilePath, file: CaseFile) -> Review:
    """Return the decisions in a reviewed file. Any fault is an error that names its row."""
    form = read_form(path, COLUMNS)
    if "decision" not in form.columns or not {"row", "id"} & form.columns.keys():
        raise InputError(
            f"{path} needs a column 'decision', and 'id' or 'row'. Name the case base first, and "
            "then the file that audit -o or conflicts -o wrote."
        )
    reader, review = _Reader(file, form.has_decimal_commas), Review()
    decided: dict[int, tuple[str, object]] = {}
    first_places: dict[int, str] = {}
    overwritten: list[str] = []
    for place, *cells in zip(form.places, *form.columns.values(), strict=True):
        line = dict(zip(form.columns, cells, strict=True))
        if not line["decision"]:
            overwritten += [place] * reader.has_new_label(line)
            continue
        with faults_of(f"{path}, {place}"):
            case, decision = reader.case(line), reader.decision(line)
            first_places.setdefault(case, place)
            if decided.setdefault(case, decision) != decision:
                raise InputError(f"This case has another decision at {first_places[case]}.")
    for case, (word, label) in decided.items():
        row = int(file.cases.rows[case])
        if word == DELETE:
            review.deleted.add(row)
        elif word == RELABEL and label != file.cases.labels[case]:
            review.relabelled[row] = label
        else:
            review.kept.add(row)
    if len(review.deleted) == len(file.cases):
        raise InputError(f"{path} deletes every case. Keep some.")
    if not decided:
        review.warnings.append("The column 'decision' is empty, so the copy is unchanged.")
    if overwritten:
        review.warnings.append(
            f"At {overwritten[0]} ({len(overwritten):,} in all), 'label' is not the case's label "
            "and there is no decision. Nothing changes without one."
        )
    if reader.clashing_label is not None:
        review.warnings.append(
            f"{shown(reader.clashing_label)} is a label too. In the column 'decision' it was read "
            "as a decision."
        )
    return review


class _Spellings:
    """Finds values by a cell: as they are spelled or, failing that, as a spreadsheet saves them."""

    def __init__(self, values: Iterable[object]) -> None:
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._loose: dict[object, list[int]] = defaultdict(list)
        for at, value in enumerate(values):
            text = tidy(str(value))
            for spelling in {text, str(defused(text))}:
                self._exact[spelling].append(at)
            self._loose[_meaning(text)].append(at)

    def find(self, cell: str) -> list[int]:
        as_a_set = as_label(as_list(cell)) or cell  # Labels may be lists, such as ["login"].
        found = self._exact.get(cell) or self._exact.get(as_a_set)
        return found or self._loose.get(_meaning(cell), [])


def _meaning(text: str) -> object:
    """Return one key for 007, 7 and 7.0, and one for true and TRUE."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text.casefold()
    return number if number.is_finite() else text.casefold()


class _Reader:
    """Reads the lines of a review against a case base."""

    def __init__(self, file: CaseFile, has_decimal_commas: bool) -> None:
        self._cases, self._name = file.cases, file.path.name
        self._checksum, self._has_decimal_commas = checksum(file), has_decimal_commas
        self._has_ids = any(column["use"] == ID for column in file.summary["columns"])
        self._by_id, self._by_row = _Spellings(file.cases.ids), _Spellings(file.cases.rows)
        self._classes, solutions = _Spellings(file.cases.classes), file.cases.solutions
        if not solutions.are_scalar:  # Each case then stands for its own solution.
            self._classes = _Spellings(map(as_value, solutions.shown(solutions.labels)))
        clashes = (each for each in file.cases.classes if str(each).lower() in DECISIONS)
        self.clashing_label = next(clashes, None)

    def case(self, line: Line) -> int:
        """Return the position of the case that a line is about."""
        case = self._named(line)
        if line.get("label") and not self._has_label(case, line["label"]):
            raise InputError(
                f"It gives the label {shown(line['label'])}, but in {self._name} this case has "
                f"{shown(self._cases.labels[case])}. Leave 'label' as it was, or audit again if "
                "the case base has changed."
            )
        return case

    def decision(self, line: Line) -> tuple[str, object]:
        """Return one of ``DECISIONS``, and the new label if there is one."""
        word = line["decision"].lower()
        if word in (KEEP, DELETE):
            return word, None
        if word == RELABEL:
            if not line.get("suggested"):
                raise InputError("To relabel a case, put its new label in the column 'suggested'.")
            return RELABEL, self._label(line["suggested"])
        choices = f"{shown(line['decision'])} is not {KEEP}, {RELABEL} or {DELETE}."
        if not self._cases.solutions.are_scalar:
            raise InputError(choices)
        if self.clashing_label is not None:
            raise InputError(
                f"{choices} Since {shown(self.clashing_label)} is a label too, put new labels in "
                "the column 'suggested'."
            )
        try:
            return RELABEL, self._label(line["decision"])
        except InputError as error:
            raise InputError(f"{choices} {error}") from error

    def has_new_label(self, line: Line) -> bool:
        """Say whether someone has typed over the label of an unchanged case base."""
        is_unchanged = line.get("checksum") == self._checksum and line.get("label")
        found = self._by_row.find(line.get("row", "")) if is_unchanged else []
        return bool(found) and not self._has_label(found[0], line["label"])

    def _named(self, line: Line) -> int:
        id, row, mark = (line.get(name, "") for name in ("id", "row", "checksum"))
        has_changed = mark not in ("", self._checksum)
        by_id, by_row = self._by_id.find(id) if id else [], self._by_row.find(row)
        if has_changed and not (self._has_ids and len(by_id) == 1):
            if self._has_ids and id and not by_id:
                raise self._unknown_id(id)
            raise InputError(
                f"{self._name} is not the file that was audited, and this case has no id of its "
                "own to find it by. Audit again or, if no row has moved, remove the column "
                "'checksum'."
            )
        if not id:
            if not by_row:
                raise InputError(f"{self._name} has no labelled case at the row {shown(row)}.")
            return by_row[0]
        if not by_id:
            raise self._unknown_id(id)
        if by_row and by_row[0] in by_id and not has_changed:
            return by_row[0]
        if len(by_id) > 1:
            raise InputError(f"{len(by_id)} cases have the id {shown(id)}. Give its 'row' too.")
        if row and (mark == self._checksum or not self._has_ids):
            raise InputError(
                f"The id {shown(id)} and the row {shown(row)} name different cases. Leave both as "
                "they were, and read the case base with the audit's options."
            )
        return by_id[0]

    def _unknown_id(self, id: str) -> InputError:
        return InputError(
            f"{self._name} has no labelled case with the id {shown(id)}. Correct it, or give the "
            "audit's --id. If a spreadsheet has spoilt the ids, remove their column."
        )

    def _has_label(self, case: int, cell: str) -> bool:
        if self._cases.solutions.is_averaged:
            return math.isclose(self._number(cell), self._cases.targets[case], rel_tol=_ROUNDING)
        own = self._cases.codes[case] if self._cases.solutions.has_classes else case
        return own in self._classes.find(cell)

    def _label(self, cell: str) -> object:
        if not self._cases.solutions.are_scalar:
            if not isinstance(self._cases.labels[0], str):
                raise InputError("Only a solution that is text can be replaced. Keep or delete it.")
            found = self._classes.find(cell)
            return self._cases.labels[found[0]] if found else cell
        if self._cases.solutions.is_averaged:
            if not np.isfinite(number := self._number(cell)):
                raise InputError(f"The target holds numbers, and {shown(cell)} is none.")
            return number
        if len(found := self._classes.find(cell)) != 1:
            raise unknown("label", cell, list(map(str, self._cases.classes)))
        return self._cases.classes[found[0]]

    def _number(self, cell: str) -> float:
        try:
            return float(cell.replace(",", ".") if self._has_decimal_commas else cell)
        except ValueError:
            return math.nan
