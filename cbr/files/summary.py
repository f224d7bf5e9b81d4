"""What was understood of a file, as data and in a few lines."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from cbr.cases.casebase import CaseBase
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, TEXT, VECTOR
from cbr.files.grid import GROUP, ID, IGNORED, TIME, Grid
from cbr.files.inference.columns import ColumnReader
from cbr.files.inference.uses import Roles

Summary: TypeAlias = dict[str, Any]

_MOST_LISTED, _MOST_PLACES = 6, 5


def summary_of(grid: Grid, roles: Roles, cases: CaseBase, reader: ColumnReader) -> Summary:
    """Return the summary. A column is doubted if it was set aside by a guess, or remarked on."""
    missing = {
        at: 0 if parsed.attribute.kind == VECTOR else int(np.count_nonzero(np.isnan(parsed.values)))
        for at, parsed in roles.parsed.items()
        if at != roles.target
    }
    doubted = reader.doubted.union(grid.columns[at] for at in roles.guessed)
    return {
        "format": grid.format,
        "cases": len(grid.lines),
        "target": None if roles.target is None else grid.columns[roles.target].name,
        "solutions": str(cases.solutions),
        "classes": len(cases.classes) if cases.solutions.has_classes else None,
        "metric": cases.metric,
        "unlabelled": len(cases.unlabelled),
        "missing_cells": sum(missing.values()),
        "columns": [
            {"name": each.name, "use": use, "missing": missing.get(at), "doubted": each in doubted}
            for at, (each, use) in enumerate(zip(grid.columns, roles.uses, strict=True))
        ],
        "unread_text": roles.unread_text,
        "notes": grid.notes,
        "cautions": [*reader.cautions, *_about_unlabelled(grid, roles, cases)],
    }


def about_guesses(summary: Summary) -> Iterator[str]:
    """Say which columns are no attributes, although nobody asked for that."""
    remedy = "--nominal or a weight makes a column an attribute"
    for uses, fate in (((ID,), "Taken for the id"), ((TEXT, IGNORED), "Left out")):
        columns = (each for each in summary["columns"] if each["use"] in uses and each["doubted"])
        if names := ", ".join(repr(each["name"]) for each in columns):
            option = "id" if ID in uses else "ignore"
            yield f"{fate}: {names}. Confirm it with --{option} ({option}= in Python); {remedy}."


def summary_lines(summary: Summary) -> list[str]:
    """Say in a few lines what was understood of a file. A doubted column is always named."""
    missing, kind = summary["missing_cells"], summary["solutions"].removesuffix(" target")
    target = "no target" if summary["target"] is None else f"target {summary['target']!r} ({kind})"
    lines = [
        f"{summary['file']}: {summary['cases']:,} cases; {target}; "
        f"{missing:,} missing cell{'s' * (missing != 1)}"
    ]
    has_vectors = any(column["use"] == VECTOR for column in summary["columns"])
    for_text = "text, not compared" if has_vectors else "text, ignored"
    for use in (VECTOR, NUMERIC, NOMINAL, DATE, ID, GROUP, TIME, TEXT, IGNORED):
        if columns := [column for column in summary["columns"] if column["use"] == use]:
            lines.append(f"  {for_text if use == TEXT else use}: {_listed(columns)}")
    return lines + [f"  {note}" for note in summary["notes"] + summary["cautions"]]


def _listed(columns: list[dict[str, Any]]) -> str:
    named = [each for at, each in enumerate(columns) if at < _MOST_LISTED or each.get("doubted")]
    others = len(columns) - len(named)
    if others < 2:
        return ", ".join(each["name"] for each in columns)
    return f"{', '.join(each['name'] for each in named)} and {others:,} more"


def _about_unlabelled(grid: Grid, roles: Roles, cases: CaseBase) -> Iterator[str]:
    if count := len(cases.unlabelled):
        places = [grid.place(at) for at in cases.unlabelled[:_MOST_PLACES]]
        if roles.key is not None:
            places = [f"{id} at {at}" for id, at in zip(cases.unlabelled_ids, places, strict=False)]
        yield (
            f"{count:,} case{'s have' if count > 1 else ' has'} no label: {', '.join(places)}"
            f"{', ...' * (count > _MOST_PLACES)}. Such cases are set aside: maintain keeps them, "
            "and update passes them over."
        )
