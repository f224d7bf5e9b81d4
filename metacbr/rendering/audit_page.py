"""The audit as one HTML file, on which a reviewer decides. The template escapes users' text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd

from cbr.arrays import Ints
from cbr.cases.cells.column import TEXT
from cbr.errors import shortened
from cbr.files import CaseFile
from cbr.files.formats.delimited import defused
from maintenance.diagnosis.comparisons import nearest_of_class, telling_attributes
from maintenance.diagnosis.reviews import COLUMNS, checksum
from metacbr.rendering.templating import template
from metacbr.terminal import Document, cell

_MOST_SUSPECTS, _MOST_GROUPS, _MOST_OF_A_GROUP, _MOST_PAIRS = 1000, 200, 8, 20
_AGAINST, _FOR = 3, 2  # Cases of the suggested class, and of the suspect's own.
_MOST_ATTRIBUTES, _MOST_TEXT_COLUMNS = 8, 2
_LONGEST_TEXT, _LONGEST_CELL = 300, 40


@dataclass(frozen=True, kw_only=True)
class _Shown:
    """A case in one of the page's tables."""

    at: int
    role: str = ""
    distance: float | None = None


def audit_page(file: CaseFile, document: Document) -> str:
    """Return the page for the document that the command ``audit`` makes of a file."""
    flagged = document["cases"][: min(document["flagged"], _MOST_SUSPECTS)]
    groups = [list(rows) for _, rows in groupby(document["duplicates"], lambda row: row["group"])]
    groups.sort(key=lambda rows: not rows[0]["conflicting"])
    tables = _Tables(file)
    return template("audit.html", cell=cell, thousands="{:,}".format, record=_record).render(
        document,
        suspects=list(zip(flagged, tables.of_suspects(flagged), strict=True)),
        groups=[(rows, tables.of_group(rows)) for rows in groups[:_MOST_GROUPS]],
        flagged_rows={row["row"] for row in document["cases"][: document["flagged"]]},
        all_groups=len(groups),
        conflicting=sum(rows[0]["conflicting"] for rows in groups),
        confusions=document["confusions"][:_MOST_PAIRS],
        is_numeric=file.cases.solutions.is_averaged,
        labels=[(label, defused(label)) for label in sorted(map(str, file.cases.classes))],
        columns=COLUMNS,
        checksum=checksum(file),
    )


def _record(row: Document) -> list[object]:
    return [defused(row.get(name, "")) for name in COLUMNS[:4]]


class _Tables:
    """Lays cases side by side, with their cells as the file spells them."""

    def __init__(self, file: CaseFile) -> None:
        self._file, self._cases = file, file.cases
        columns = list(enumerate(file.summary["columns"]))
        self._columns = {column["name"]: at for at, column in reversed(columns)}
        self._unread = [each["name"] for _, each in columns if each["use"] == TEXT]
        self._telling = cache(self._telling_apart)

    def of_suspects(self, suspects: Sequence[Document]) -> Iterator[Document]:
        cases, positions = self._cases, self._positions(suspects)
        own = cases.codes[positions]
        if not cases.solutions.has_classes:  # Every case has the one code.
            suggested = own
            against = nearest_of_class(cases, positions, own, _AGAINST + _FOR)
            backing: list[dict[int, float]] = [{} for _ in suspects]
        else:
            labels = pd.Index([row["suggested"] for row in suspects])
            suggested = pd.Index(cases.classes).get_indexer(labels)
            against = nearest_of_class(cases, positions, suggested, _AGAINST)
            backing = nearest_of_class(cases, positions, own, _FOR)
        for rank, at in enumerate(positions):
            shown = [_Shown(at=at, role="suspect")]
            shown += [*_as_shown(against[rank], "against"), *_as_shown(backing[rank], "for")]
            yield self._table(shown, self._telling(own[rank], suggested[rank]))

    def of_group(self, members: Sequence[Document]) -> Document:
        """Each label comes before any comes again, so that a conflict is always in sight."""
        positions = self._positions(members)
        turns = pd.Series(positions).groupby(self._cases.targets[positions]).cumcount()
        positions = positions[np.argsort(turns.to_numpy(), kind="stable")[:_MOST_OF_A_GROUP]]
        first, others = positions[:1], positions[1:]
        distances = self._cases.distances(first, others)[0]
        shown = [_Shown(at=first[0]), *_as_shown(dict(zip(others, distances, strict=True)), "")]
        return self._table(shown, self._attributes(first, others))

    def _positions(self, rows: Sequence[Document]) -> Ints:
        return self._cases.rows.searchsorted([each["row"] for each in rows])

    def _telling_apart(self, own: int, suggested: int) -> list[str]:
        cases = self._cases
        if not cases.solutions.has_classes:
            halves = np.array_split(np.argsort(cases.targets), 2)
            return self._attributes(*map(np.sort, halves))
        return self._attributes(*(np.flatnonzero(cases.codes == each) for each in (own, suggested)))

    def _attributes(self, first: Ints, second: Ints) -> list[str]:
        cases = self._cases
        if cases.metric == "cosine" and len(cases.table.names) > _MOST_ATTRIBUTES:
            return []  # No one coordinate of a vector means much.
        telling = telling_attributes(cases, first, second, _MOST_ATTRIBUTES)
        return [name for at in telling if (name := cases.table.names[at]) in self._columns]

    def _table(self, shown: Sequence[_Shown], attributes: Sequence[str]) -> Document:
        cases, positions = self._cases, [each.at for each in shown]

        def cells(name: str) -> list[str]:
            return self._file.cells(self._columns[name], cases.rows[positions])

        texts = {name: cells(name) for name in self._unread[:_MOST_TEXT_COLUMNS]}
        if cases.texts is not None:
            texts = {"text": list(cases.texts[positions])}
        values = {name: cells(name) for name in attributes}
        rows = [
            {
                "role": each.role,
                "distance": each.distance,
                "row": int(cases.rows[each.at]),
                "id": str(cases.ids[each.at]),
                "label": cases.labels[[each.at]].tolist()[0],
                "texts": [shortened(column[place], _LONGEST_TEXT) for column in texts.values()],
                "cells": [_brief(column[place]) for column in values.values()],
            }
            for place, each in enumerate(shown)
        ]
        return {"texts": list(texts), "attributes": list(values), "rows": rows}


def _brief(text: str) -> str:
    """Return a cell in few characters. A number with many decimals is rounded, and not cut."""
    if re.fullmatch(r"-?\d{1,6}\.\d{7,}([eE][-+]?\d+)?", text):
        return f"{float(text):.6g}"
    return shortened(text, _LONGEST_CELL)


def _as_shown(distances: Mapping[int, float], role: str) -> list[_Shown]:
    return [_Shown(at=at, role=role, distance=float(each)) for at, each in distances.items()]
