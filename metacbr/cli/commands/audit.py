"""find wrong labels and duplicates"""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import metacbr
from cbr.errors import InputError
from metacbr.cli import common
from metacbr.cli.commands import duplicates
from metacbr.terminal import Document, brief, table, wrapped

if TYPE_CHECKING:
    import pandas as pd

    from cbr.files import CaseFile

_MOST_PAIRS = 8
_LEAST_OF_A_PAIR = 2  # One case is no pattern.
_NEIGHBOURS_SHOWN = 3


def add_arguments(parser: ArgumentParser) -> None:
    common.add_listing(parser, "every case's score, to review; CSV or xlsx")
    about = "a page with each suspect beside the cases against it"
    parser.add_argument("--report", metavar="FILE", help=about)


def run(options: Namespace) -> Document:
    from cbr.files import check_outputs, check_tables, table_bytes
    from cbr.runtime.storage import write_together
    from cbr.solutions import kind_of
    from maintenance.diagnosis.reviews import for_review
    from metacbr.documents import plain

    kind = kind_of(options.task)
    if options.report and (kind.are_free_form or not kind.are_present):
        raise InputError("The audit's page is for classes and numbers. Give -o for a table.")
    if not kind.are_present:
        return duplicates.run(options)
    paths = {name: Path(path) for name in ("output", "report") if (path := getattr(options, name))}
    check_outputs(paths.values(), common.inputs_of(options), options.force)
    check_tables(filter(None, [options.output]))
    file = common.load(options)
    copies = metacbr.duplicates(file.cases, options.within)
    suspects = metacbr.audit(file.cases, options.seed)
    pairs = metacbr.confusions(suspects if file.cases.solutions.has_classes else suspects[:0])
    is_pattern = pairs["cases"] >= _LEAST_OF_A_PAIR
    document = plain(
        {
            "input": file.summary,
            "cut_off": suspects.attrs["cut_off"],
            "flagged": suspects["flagged"].sum(),
            "cases": suspects,
            "confusions": pairs[is_pattern],
            "within": copies.attrs["within"],
            "duplicates": copies,
            "warnings": list(_blind_spots(file, suspects)),
            "written": paths,
        }
    )
    contents = {}
    if path := paths.get("output"):
        contents[path] = table_bytes(for_review(file, suspects, copies), path)
    if path := paths.get("report"):
        from metacbr.rendering.audit_page import audit_page

        contents[path] = audit_page(file, document).encode()
    write_together(contents, common.inputs_of(options))
    return document


def _blind_spots(file: "CaseFile", suspects: "pd.DataFrame") -> Iterator[str]:
    """Say when finding few suspects does not clear the labels."""
    from maintenance.diagnosis.comparisons import neighbours_say_nothing

    if (unread := file.summary["unread_text"]) is not None:
        yield (
            f"The text in {unread!r} was not read, so this audit does not clear the labels. Give "
            f"--text {shlex.quote(unread)}."
        )
    if file.cases.solutions.has_classes and neighbours_say_nothing(suspects):
        yield (
            "Neighbours share a label hardly more often than by chance, so these attributes "
            "cannot show which labels are wrong. This audit does not clear them."
        )


def lines(document: Document, options: Namespace) -> Iterator[str]:
    if "cases" not in document:
        yield from duplicates.lines(document, options)
        return
    most = max(options.top, 1)
    yield from _suspects(document, most)
    if pairs := document["confusions"]:
        columns = {"label:labelled": "", "suggested:seem to be": "", "cases": ",d"}
        yield from ["", "Classes that get confused"]
        yield from table(pairs, columns | {"percent:% of label": ".1f"}, min(most, _MOST_PAIRS))
    yield from ["", *duplicates.lines(document, options)]
    if not any(column["use"] == "id" for column in document["input"]["columns"]):
        yield from ["", "With no id column, a case goes by its position, counting from 0."]
    if options.output:
        yield ""
        yield from wrapped(
            f"To mend the case base, write keep, relabel or delete in the column 'decision' of "
            f"{options.output}, and give that file to metacbr apply."
        )


def _suspects(document: Document, most: int) -> Iterator[str]:
    cases, count = document["cases"], document["flagged"]
    caveat = ", but see the note below" if document["warnings"] else ""
    yield (
        f"{count:,} of {len(cases):,} cases may be mislabelled (a score of "
        f"{document['cut_off']:.2f} or more){caveat}"
    )
    rows = [
        row
        | {"evidence": _evidence(row), **{key: brief(row[key]) for key in ("label", "suggested")}}
        for row in cases[:count]
    ]
    if rows:
        title = "evidence:text" if "text" in rows[0] else "evidence:neighbours"
        yield from table(
            rows, {"id": "", "score": ".2f", "label": "", "suggested": "", title: ""}, most
        )


def _evidence(row: Document) -> str:
    if "text" in row:
        return brief(row["text"])
    neighbours = list(zip(row["neighbours"], row["neighbour_labels"], strict=True))
    return ", ".join(f"{id} ({brief(label)})" for id, label in neighbours[:_NEIGHBOURS_SHOWN])
