"""build a meta-case base from your own files"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import common
from metacbr.terminal import Document, wrapped

USES_PROCESSES = True  # So --jobs counts those, and each gets one thread.


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE_OR_FOLDER")
    add("-o", "--output", required=True, metavar="META", help="made, or added to if it exists")
    add("--editor", action="append", metavar="NAME", help="repeatable (default: all but the slow)")
    add("--refresh", action="store_true", help="run the editors and measures again; reuse nothing")
    add("--splits", type=int, metavar="N", help="meta-cases for each data set (default: 5)")
    add("--max-rows", type=int, metavar="N", help="cut each data set to this (default: 1000)")
    add("-k", "--k", type=int, help="how many neighbours vote (default: 3)")
    add("--tune", action="store_true", help="add the outcomes that `maintain --tune` goes by")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to work on")
    common.add_reading(parser)
    common.add_running(parser, seed=None)


def run(options: Namespace) -> Document:
    from cbr.files import check_outputs
    from complexity.registry import MEASURES
    from maintenance.registry import EDITORS

    check_outputs([options.output], options.files, force=True)
    names = ("splits", "max_rows", "k", "scheduler", "refresh")
    settings = {name: getattr(options, name) for name in names}
    learned = metacbr.learn(
        options.files,
        options.output,
        options.editor,
        random_state=options.seed,
        jobs=options.jobs,
        tune=options.tune,
        **settings,
        **common.reading_of(options),
    )
    return {
        "output": options.output,
        "meta_cases": len(learned.base),
        "datasets": len(set(learned.base.datasets)),
        "editors": learned.base.choices,
        "failures": learned.failures,
        "reused": learned.reused,
        "warnings": [*learned.warnings, *EDITORS.failures.values(), *MEASURES.failures.values()],
    }


def lines(document: Document, options: Namespace) -> Iterator[str]:
    yield (
        f"{document['output']} holds {document['meta_cases']:,} meta-cases, from "
        f"{document['datasets']:,} data sets and {len(document['editors'])} editors."
    )
    if reused := document["reused"]:
        count = sum(reused.values())
        yield from wrapped(f"Reused {count:,} outcomes that it held, of {', '.join(reused)}.")
    yield f"Use it with: metacbr maintain FILE -o OUT --meta {document['output']}"
    for name, failure in document["failures"].items():
        yield from wrapped(f"Failed on {name}: {failure}")
