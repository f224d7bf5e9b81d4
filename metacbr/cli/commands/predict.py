"""answer queries with a saved reasoner"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import common
from metacbr.terminal import Document

COLUMN = "predicted"
_PLACES = 6  # Of a similarity or a share.


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("saved", metavar="SAVED", help="what `maintain --save` wrote")
    add("file", metavar="FILE", help="the queries, with the case base's columns in any order")
    add("-o", "--output", required=True, metavar="OUT", help=f"the queries, and a column {COLUMN}")
    add("--scores", action="store_true", help="add the nearest similarity and each class's share")
    add("--force", action="store_true", help="replace an existing file, though never an input")
    common.add_layout(parser)
    common.add_running(parser)


def run(options: Namespace) -> Document:
    import pandas as pd

    from cbr.files import check_outputs, read_queries
    from cbr.runtime.storage import write_atomically

    check_outputs([options.output], [options.saved, options.file], options.force)
    reasoner = metacbr.load_reasoner(options.saved)
    queries = read_queries(options.file, reasoner.cases_.table, **common.layout_of(options))
    queries.records.check_writable(options.output, [COLUMN])
    if options.scores:
        scores = reasoner.scores(queries.coded)
        columns = {str(name): each.to_numpy() for name, each in scores.round(_PLACES).items()}
        columns[COLUMN] = scores[COLUMN].to_numpy()
    else:
        columns = {COLUMN: reasoner.predict(queries.coded)}
    content = queries.records.with_columns(columns, options.output)
    write_atomically(options.output, content, private_as=[options.file])
    return {
        "queries": len(queries.coded),
        "unanswered": int(pd.isna(columns[COLUMN]).sum()),
        "cases": len(reasoner.cases_),
        "warnings": queries.notes,
        "written": {"output": options.output},
    }


def lines(document: Document, options: Namespace) -> Iterator[str]:
    queries = f"{document['queries']:,} {'query' if document['queries'] == 1 else 'queries'}"
    if unanswered := document["unanswered"]:
        queries = f"{document['queries'] - unanswered:,} of {queries}"
    yield f"Answered {queries} from {document['cases']:,} cases."
