"""measure how hard a case base is"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import common
from metacbr.terminal import MOST_ROWS, Document, table, wrapped


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser)
    add = parser.add_argument
    add("--measure", action="append", metavar="KEY", help="repeat it, or give 'all'")
    add("--overlap", choices=["interval", "shared"], default="interval", help="for F2', F3', F4'")
    add("--by-case", action="store_true", help="give each case's alignment, the worst first")
    common.add_reading(parser)
    common.add_running(parser)


def run(options: Namespace) -> Document:
    from metacbr.documents import plain

    file, keys = common.load(options), common.split_commas(options.measure or [])
    measures = "all" if "all" in keys else keys or None
    values = metacbr.describe(file.cases, measures, options.seed, overlap=options.overlap)
    about = {"input": file.summary, "task": options.task, "metric": file.cases.metric}
    about["summary"] = values.attrs["summary"]
    if options.by_case:
        each = metacbr.describe(file.cases, by_case=True)
        by = "alignment" if "alignment" in each else "nearest_distance"
        about["cases"] = each.sort_values(by, kind="stable")
    return plain(about | {"measures": values.reset_index(), "warnings": values.attrs["warnings"]})


def lines(document: Document, options: Namespace) -> Iterator[str]:
    rows = [dict(row) for row in document["measures"]]
    for row in rows:
        row["verdict"] = row["verdict"].removesuffix(" than most")
        if row["value"] is None:
            row["value"] = "undefined" if row["note"].startswith("undefined") else "infinite"
    if document["summary"]:
        yield from [*wrapped(" ".join(document["summary"])), ""]
    yield f"Complexity for {document['task']}, by the {document['metric']} metric"
    columns = {"measure": "", "value": ".6g", "rank": ".0f", "verdict": "", "meaning": ""}
    yield from table(rows, columns)
    if any(row["rank"] is not None for row in rows):
        yield "  The rank is the percentage of the known case bases that have a lower value."
    if notes := [f"  {row['measure']}: {row['note']}" for row in rows if row["note"]]:
        yield from ["", *notes]
    if cases := document.get("cases"):
        columns = {name: "" if name == "id" else ".3f" for name in cases[0] if name != "row"}
        yield from ["", *table(cases, columns, MOST_ROWS)]
