"""foresee how far a case base can shrink, and by which editor"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import choosing, common
from metacbr.terminal import MOST_ROWS, Document, table, wrapped

_MOST_RANKED = 6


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

    yield from _forecast(document, options)
    yield f"Recommended: {document['best']}"
    rows = document["ranking"]
    columns = {"editor": "", "deleted:deleted %": ".1f", f"accuracy:{_measure(options)} %": ".1f"}
    columns |= {"harmless:harmless %": ".0f", "score": ".2f" if options.plan else ".1f"}
    columns["seconds"] = "g"
    rows = [row | {"harmless": row["chance"] and 100 * row["chance"]} for row in rows]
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
    yield from [
        "",
        "Predicted from the meta-case base. `metacbr maintain` tries them on your cases.",
    ]
    yield from table(rows, columns, MOST_ROWS if options.plan else _MOST_RANKED)
    yield from ["", "Most similar case bases"]
    columns = {"dataset": "", "cases": ",d", "deletable:could go %": ".0f", "best:best there": ""}
    yield from table(document["similar"], columns | {"distance": ".3f"})
    if respects := document["compared_by"]:
        yield from wrapped(f"They are like yours in {'; '.join(respects)}.")


def _forecast(document: Document, options: Namespace) -> Iterator[str]:
    from cbr.solutions import kind_of

    if document["deletable"] is None:
        return
    expected, low, high = document["deletable"]
    share = f"About {expected:.0f}% of the cases" if expected else "Probably no case"
    sentence = f"{share} can go without harm (80% range: {low:.0f}% to {high:.0f}%)"
    if expected and document["likely_editor"]:
        sentence += f", most likely by {document['likely_editor']}"
    yield from wrapped(f"{sentence}.")
    if (accuracy := document["features"].get("accuracy")) is not None:
        yield f"With every case, {kind_of(options.task).score_name} is about {100 * accuracy:.1f}%."


def _measure(options: Namespace) -> str:
    from cbr.solutions import kind_of

    return "balanced accuracy" if options.balanced else kind_of(options.task).score_name
