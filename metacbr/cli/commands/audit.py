"""find wrong labels and duplicates"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import metacbr
from metacbr.cli import common
from metacbr.terminal import Document, cell, table


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="write every case's score, as CSV or xlsx")
    add("--top", type=int, default=20, metavar="N", help="how many cases to show (default: 20)")
    add("--force", action="store_true", help="replace an existing file, though never the input")
    common.add_reading(parser)
    common.add_running(parser)


def run(options: Namespace) -> Document:
    from cbr.files import check_outputs, table_bytes
    from cbr.storage import write_atomically
    from metacbr.documents import plain

    written = {"output": options.output} if options.output else {}
    check_outputs(written.values(), [options.file], options.force)
    file = common.load(options)
    scores = metacbr.audit(file.cases, options.seed)
    if options.output:
        write_atomically(options.output, table_bytes(scores, options.output))
    return plain(
        {
            "input": file.summary,
            "cut_off": scores.attrs["cut_off"],
            "flagged": scores["flagged"].sum(),
            "cases": scores,
            "written": written,
            "duplicates": metacbr.duplicates(file.cases),
        }
    )


def lines(document: Document, options: Namespace) -> Iterator[str]:
    cases, count, most = document["cases"], document["flagged"], max(options.top, 1)
    yield (
        f"{count:,} of {len(cases):,} cases may be mislabelled (a score of "
        f"{document['cut_off']:.2f} or more)"
    )
    rows = [
        row | {"evidence": [f"{a} ({cell(b, '')})" for a, b in zip(*pair, strict=True)]}
        for row in cases[:count]
        for pair in [(row["neighbours"], row["neighbour_labels"])]
    ]
    columns = {"id": "", "score": ".2f", "label": "", "suggested": "", "evidence:neighbours": ""}
    yield from table(rows, columns, most) if rows else []
    groups: dict[int, dict[str, Any]] = {}
    for row in document["duplicates"]:
        kind = "conflicting" if row["conflicting"] else "same label"
        group = groups.setdefault(row["group"], {"kind": kind, "size": 0, "cases": []})
        group["size"] += 1
        if group["size"] <= 9:
            group["cases"].append(f"{row['id']} ({row['label']})" if group["size"] < 9 else "...")
    rows = sorted(groups.values(), key=lambda group: group["kind"])
    conflicting = sum(group["kind"] == "conflicting" for group in rows)
    yield from ["", f"Groups of duplicates: {len(rows):,}, of which {conflicting:,} conflicting"]
    yield from table(rows, {"kind": "", "size": "d", "cases": ""}, most) if rows else []
    if not any(column["use"] == "id" for column in document["input"]["columns"]):
        yield from ["", "With no id column, a case goes by its position, counting from 0."]
