"""rank editors from the meta-case base alone"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import choosing, common
from metacbr.terminal import MOST_ROWS, Document, table


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser)
    choosing.add_goal(parser)
    choosing.add_reasoner(parser)
    choosing.add_candidates(parser)
    common.add_reading(parser)
    common.add_running(parser)


def run(options: Namespace) -> Document:
    from metacbr.documents import of_recommendation, plain

    file = common.load(options)
    advice = metacbr.recommend(file.cases, **choosing.arguments_of(options))
    return {"input": plain(file.summary), **of_recommendation(advice)}


def lines(document: Document, options: Namespace) -> Iterator[str]:
    from cbr.solutions import kind_of

    yield f"Recommended: {document['best']}"
    rows = document["ranking"]
    columns = {"editor": "", "score": ".2f" if options.plan else ".1f", "deleted:deleted %": ".1f"}
    measure = "balanced accuracy" if options.balanced else kind_of(options.task).score_name
    columns |= {f"accuracy:{measure} %": ".1f", "seconds": "g"}
    if options.plan:
        rows = [
            row
            | {
                "basis": "observed" if row["observed"] else "inferred",
                "patterns": "; ".join(row["patterns"]),
            }
            for row in rows
        ]
        columns |= {"basis": "", "patterns:in its favour": ""}
    yield from ["", "Predicted from the meta-case base; `metacbr maintain` tries the best few"]
    yield from table(rows, columns, MOST_ROWS)
    yield from ["", "Most similar case bases"]
    yield from table(document["similar"], {"dataset": "", "distance": ".3f", "best:best there": ""})
