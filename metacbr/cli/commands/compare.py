"""rank and test editors on many data sets"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import common
from metacbr.terminal import Document, table, wrapped

USES_PROCESSES = True  # So --jobs counts those, and each gets one thread.
_MOST_COLUMNS = 8
_MOST_PAIRS = 15


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE_OR_FOLDER")
    add("--editor", action="extend", nargs="+", metavar="NAME", help="(default: all but the slow)")
    add("-o", "--output", metavar="FOLDER", help="for tables and plots; a run into it resumes")
    add = parser.add_argument_group("how editors are scored").add_argument
    scores = ["harmonic", "accuracy", "balanced_accuracy", "deleted"]
    add("--score", choices=scores, default="harmonic", help="what is ranked (default: harmonic)")
    add("--splits", type=int, default=5, metavar="N", help="of each data set (default: 5)")
    add("--max-rows", type=int, default=1000, metavar="N", help="cut each to this (default: 1000)")
    add("-k", "--k", type=int, default=3, help="how many neighbours vote (default: 3)")
    common.add_reading(parser)
    common.add_running(parser)
    add = parser.add_argument_group("on a cluster").add_argument
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to work on")


def run(options: Namespace) -> Document:
    from maintenance.registry import EDITORS
    from metacbr.documents import NULLS, plain

    names = ("score", "splits", "max_rows", "k", "jobs", "scheduler")
    found = metacbr.compare(
        options.files,
        options.editor,
        options.output,
        random_state=options.seed,
        **{name: getattr(options, name) for name in names},
        **common.reading_of(options),
    )
    return plain(
        {
            "task": found.task,
            "score": found.score,
            "datasets": found.datasets.reset_index(),
            "scores": found.scores.to_dict("index"),
            "summary": found.summary.reset_index(),
            "friedman": found.friedman._asdict(),
            "critical_difference": found.critical_difference,
            "verdict": found.verdict,
            "pairs": found.pairs,
            "groups": found.groups,
            "failures": found.failures,
            "reused": found.reused,
            "output": options.output,
            "warnings": [*found.warnings, *EDITORS.failures.values()],
            "note": NULLS,
        }
    )


def lines(document: Document, options: Namespace) -> Iterator[str]:
    from metacbr.comparing.wording import name_of_score

    yield f"Scores, by {name_of_score(document['score'], document['task'])}"
    yield from _by_dataset(document)
    if document["summary"]:
        yield from ["", "Means, best rank first", *_by_editor(document)]
    yield from ["", f"{document['verdict']}."]
    if len(document["pairs"]) > 1 and document["friedman"]["p"] is not None:
        yield from ["", "Pairs: the p of Wilcoxon's test with Holm's correction, and of Nemenyi's"]
        tally = {"better": "", "worse": "", "wins": "d", "ties": "d", "losses": "d"}
        tests = {"holm_p:Holm": ".2g", "nemenyi_p:Nemenyi": ".2g"}
        yield from table(document["pairs"], tally | tests, _MOST_PAIRS)
    yield ""
    if document["reused"]:
        yield f"Reused {document['reused']:,} scores whose data, settings and code are unchanged."
    if document["output"] is None:
        yield "Give -o FOLDER for all the tables as CSV and LaTeX, and the plots."
    else:
        yield from wrapped(f"Wrote the tables and plots to {document['output']}")


def _by_dataset(document: Document) -> list[str]:
    editors = list(next(iter(document["scores"].values())))
    columns = {"dataset:data set": "", "cases": "d", "target": ""}
    # By number, since an editor may have the name of another column.
    columns |= {f"{at}:{name}": ".2f" for at, name in enumerate(editors[:_MOST_COLUMNS])}
    rows = [
        row | {str(at): each for at, each in enumerate(document["scores"][row["dataset"]].values())}
        for row in document["datasets"]
    ]
    hidden = len(editors) - _MOST_COLUMNS
    return table(rows, columns) + [f"  ... and {hidden} more editors"] * (hidden > 0)


def _by_editor(document: Document) -> list[str]:
    from cbr.solutions import kind_of

    kind = kind_of(document["task"])
    accuracy = f"accuracy:{kind.score_name}"
    columns = {"editor": "", "rank": ".2f", "harmonic": ".2f", "deleted": ".2f", accuracy: ".2f"}
    if kind.has_classes:
        columns["balanced_accuracy:balanced"] = ".2f"
    rows = [row | {"pareto": "yes" * row["pareto"]} for row in document["summary"]]
    return table(rows, columns | {"seconds": ".3f", "pareto:Pareto front": ""})
