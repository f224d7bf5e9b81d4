"""list the editors"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.terminal import Document


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def run(options: Namespace) -> Document:
    from maintenance.registry import EDITORS
    from metacbr.documents import plain

    editors = metacbr.list_editors().reset_index()
    return plain({"editors": editors, "warnings": list(EDITORS.failures.values())})


def lines(document: Document, options: Namespace) -> Iterator[str]:
    width = max(len(row["name"]) for row in document["editors"])
    for row in document["editors"]:
        facts = [row["source"], ", ".join(f"{k}={v}" for k, v in row["parameters"].items())]
        facts += [
            "1-NN only" * row["only_1nn"],
            f"{row['tasks'][0]} only" * (len(row["tasks"]) == 1),
        ]
        yield f"{row['name']:{width}}  {row['purpose']}"
        if any(facts):
            yield f"{'':{width}}    {'; '.join(filter(None, facts))}"
    yield ""
    yield "renn means renn_batch. Compose editors as bbnr+crr, any(enn,tomek), majority(a,b,c) or"
    yield "all(a,b), and give parameters as compact(keep=10%). Quote brackets in a shell."
