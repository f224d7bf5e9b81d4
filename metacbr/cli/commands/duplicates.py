"""find the cases that are stored more than once, with or without labels"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import groupby

import metacbr
from metacbr.cli import common
from metacbr.terminal import Document, brief, table

_MOST_OF_A_GROUP = 8


def add_arguments(parser: ArgumentParser) -> None:
    common.add_listing(parser, "each case of each group; CSV or xlsx")


def run(options: Namespace) -> Document:
    from metacbr.documents import plain

    file = common.load_for_listing(options)
    copies = metacbr.duplicates(file.cases, options.within)
    about = {"input": file.summary, "within": copies.attrs["within"], "duplicates": copies}
    return plain(about | {"written": common.write_listing(copies, options)})


def lines(document: Document, options: Namespace) -> Iterator[str]:
    by_group = groupby(document["duplicates"], lambda row: row["group"])
    rows = sorted((_group(list(cases)) for _, cases in by_group), key=lambda row: row["kind"])
    near = f" (within a distance of {document['within']:g})" if document["within"] else ""
    heading, kinds = f"Groups of duplicates{near}: {len(rows):,}", {}
    if document["input"]["target"] is not None:
        heading += f", of which {sum(row['kind'] == 'conflicting' for row in rows):,} conflicting"
        kinds = {"kind": ""}
    yield heading
    if rows:
        texts = {"text": ""} if "text" in rows[0] else {}
        yield from table(rows, {**kinds, "size": "d", **texts, "cases": ""}, max(options.top, 1))


def _group(cases: list[Document]) -> Document:
    named = [
        str(case["id"]) + ("" if case["label"] is None else f" ({brief(case['label'])})")
        for case in cases[:_MOST_OF_A_GROUP]
    ]
    return {
        "kind": "conflicting" if cases[0]["conflicting"] else "same label",
        "size": len(cases),
        "cases": named + ["..."] * (len(cases) > len(named)),
    } | ({"text": brief(cases[0]["text"])} if "text" in cases[0] else {})
