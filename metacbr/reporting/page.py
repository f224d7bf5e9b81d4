"""The report as one HTML file. Users' text is escaped by the template, or set as text by script."""

import base64
import gzip
import hashlib
import io
import json
import re
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jinja2
import matplotlib as mpl
import numpy as np
import pandas as pd
from markupsafe import Markup

from cbr.casebase import CaseBase
from metacase.result import Result
from metacase.retrieve.features import MOST_CASES
from metacbr.documents import of_result
from metacbr.reporting.plain_words import measures_in_words
from metacbr.result_text import headline

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE_OF_ROWS = 100
_MOST_PACKED_BYTES = 4_000_000
_LONGEST_TEXT = 200


def page_of(result: Result, figures: Mapping[str, "Figure"], reading: Mapping[str, Any]) -> str:
    """Return the page. ``reading`` holds the options that the file was read with."""
    cases = result.cases
    document, reasons = of_result(result), result.reasons()
    rows, packed = _packed(_rows(reasons))
    options = {"target": cases.origin.get("target"), **reading, **document["options"]}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("metacbr.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda value, form=".1f": (
        "-" if value is None else f"{value:{form}}"
    )
    return environment.get_template("report.html").render(
        **document,
        headline=headline(document),
        file=cases.origin.get("file"),
        sha256=cases.origin.get("sha256") or _digest(cases),
        settings={name: value for name, value in options.items() if value is not None},
        figures={name: _inline(name, figure) for name, figure in figures.items()},
        measures=measures_in_words(result),
        measured=min(len(cases), MOST_CASES),
        known=len(set(result.meta.datasets)),
        counts=reasons["reason"].value_counts().to_dict(),
        unsolved=int((~reasons["solved"]).sum()),
        deleted=len(reasons),
        listed=len(rows),
        first_rows=rows[:_PAGE_OF_ROWS],
        page_of_rows=_PAGE_OF_ROWS,
        packed=packed,
    )


def _rows(reasons: pd.DataFrame) -> list[list[str]]:
    def text(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else str(value)[:_LONGEST_TEXT]

    def verdict(voters: list[Any], answer: Any) -> str:
        return f"{', '.join(map(text, voters))} → {text(answer)}" if voters else ""

    return [
        [
            text(row["id"]),
            text(row["label"]),
            row["reason"],
            verdict(row["outvoted_by"], row["outvoted_for"]),
            verdict(row["decided_by"], row["decided_as"]) + " (wrong)" * (not row["solved"]),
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


def _inline(name: str, figure: "Figure") -> Markup:
    stream, metadata = io.StringIO(), dict.fromkeys(["Creator", "Date", "Format", "Type"])
    # The browser draws the text, so a glyph that matplotlib's font lacks is no loss.
    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}), quiet:
        figure.savefig(stream, format="svg", dpi=130, metadata=metadata)
    svg = stream.getvalue().partition("<svg")[2]
    return Markup("<svg" + re.sub(r'\sxmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg))


def _digest(cases: CaseBase) -> str:
    parts = [cases.values, cases.targets, cases.neighbourhood.graph(1)[1]]
    return hashlib.sha256(
        b"".join(np.ascontiguousarray(each).tobytes() for each in parts)
    ).hexdigest()
