"""The report as one HTML file. Users' text is escaped by the template, or set as text by script."""

import base64
import gzip
import io
import json
import re
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from markupsafe import Markup

from cbr.arrays import sha256_of
from cbr.cases.casebase import CaseBase
from maintenance.diagnosis.reasons import explain_some
from metacase.result import Result
from metacase.retrieve.features import MOST_CASES
from metacbr.documents import of_result, plain
from metacbr.rendering.figures import own_style
from metacbr.rendering.plain_words import measures_in_words
from metacbr.rendering.templating import template
from metacbr.result_text import (
    assumptions,
    headline,
    how_chosen,
    idle_attributes,
    next_steps,
    span,
    threshold_to_set,
    trial_columns,
    verdict,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE_OF_ROWS = 100
_MOST_PACKED_BYTES = 4_000_000
_LONGEST_TEXT = 200
_MOST_STEPS = 2 * 10**10  # Of arithmetic, to find the neighbours of deleted cases.


def page_of(result: Result, figures: Mapping[str, "Figure"], reading: Mapping[str, Any]) -> str:
    """Return the page. ``reading`` holds the options that the file was read with."""
    cases = result.cases
    document, reasons = of_result(result), _reasons(result)
    rows, packed = _packed(_rows(reasons))
    options = {"target": cases.origin and cases.origin.target, **reading, **document["options"]}
    return template("report.html", number=_number, span=span).render(
        **document,
        headline=headline(document),
        verdict=verdict(document),
        assumptions=assumptions(document),
        threshold_to_set=result.evidence.routing and threshold_to_set(document),
        curve=plain(result.curve),
        trial_columns=document["trials"] and trial_columns(document),
        how_chosen=document["trials"] and how_chosen(document),
        idle=idle_attributes(document),
        next_steps=next_steps(document),
        file=cases.origin and cases.origin.file,
        sha256=cases.origin.sha256 if cases.origin else _digest(cases),
        settings={name: value for name, value in options.items() if value is not None},
        figures={name: inline_svg(name, figure) for name, figure in figures.items()},
        measures=measures_in_words(result),
        measured=min(len(cases), MOST_CASES),
        known=len(set(result.meta.datasets)),
        has_solutions=cases.solutions.are_present,
        counts=reasons["reason"].value_counts().to_dict(),
        unsolved=int((~reasons["solved"]).sum()),
        deleted=len(result.deleted),
        explained=len(reasons),
        listed=len(rows),
        first_rows=rows[:_PAGE_OF_ROWS],
        page_of_rows=_PAGE_OF_ROWS,
        packed=packed,
    )


def _number(value: float | None, form: str = ".1f") -> str:
    return "-" if value is None else f"{value:{form}}"


def _reasons(result: Result) -> pd.DataFrame:
    """Explain the deleted cases or, in a large case base, as many as are quickly explained."""
    cases, edit = result.measured, result.edit
    most = max(_MOST_STEPS // (len(cases) * max(len(cases.table.names), 1)), _PAGE_OF_ROWS)
    gone = np.flatnonzero(~edit.kept)
    if len(gone) <= most:
        return result.reasons()
    return explain_some(cases, edit.kept, gone[:most], result.candidate.k, edit.steps)


def _rows(reasons: pd.DataFrame) -> list[list[str]]:
    def text(value: Any) -> str:
        if value is None:
            return ""
        return f"{value:.6g}" if isinstance(value, float) else str(value)[:_LONGEST_TEXT]

    def voted(voters: list[Any], answer: Any) -> str:
        proposed = "" if answer is None else f" → {text(answer)}"
        return ", ".join(map(text, voters)) + proposed if voters else ""

    return [
        [
            text(row["id"]) + (f": {row['text']}" if "text" in row else ""),
            text(row["label"]),
            row["reason"],
            voted(row["outvoted_by"], row["outvoted_for"]),
            voted(row["decided_by"], row["decided_as"])
            + " (wrong)" * (not row["solved"])
            + (f"; nearest: {row['kept_text']}" if "text" in row else ""),
            row["step"],
        ]
        for row in reasons.to_dict("records")
    ]


def _packed(rows: list[list[str]]) -> tuple[list[list[str]], str]:
    """Return as many rows as fit, and those compressed, column by column, for the page's script."""
    while True:
        columns = json.dumps(list(zip(*rows, strict=True)), separators=(",", ":"))
        packed = base64.b64encode(gzip.compress(columns.encode(), 6, mtime=0)).decode()
        if len(packed) <= _MOST_PACKED_BYTES:
            return rows, packed
        rows = rows[: int(0.95 * len(rows) * _MOST_PACKED_BYTES / len(packed))]


def inline_svg(name: str, figure: "Figure") -> Markup:
    """Return a figure as SVG that can stand in a page."""
    stream, metadata = io.StringIO(), dict.fromkeys(["Creator", "Date", "Format", "Type"])
    # The browser draws the text, so a glyph that matplotlib's font lacks is no loss.
    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)
    with own_style(), mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}), quiet:
        figure.savefig(stream, format="svg", dpi=130, metadata=metadata)
    svg = stream.getvalue().partition("<svg")[2]
    return Markup("<svg" + re.sub(r'\sxmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg))


def _digest(cases: CaseBase) -> str:
    return sha256_of(cases.values if cases.measures_values else cases.nearest(1)[1], cases.targets)
