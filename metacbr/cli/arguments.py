"""The commands and their options."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from metacbr import __version__

_COMMANDS = {
    "describe": "measure how hard a case base is",
    "recommend": "rank editors from the meta-case base alone",
    "maintain": "choose an editor, and write a smaller case base",
    "audit": "find wrong labels and duplicates",
    "learn": "build a meta-case base from your own files",
    "editors": "list the editors",
}


def make_parser() -> ArgumentParser:
    """Return the parser of the whole command line."""
    # Abbreviations would stop working whenever an option is added.
    parser = ArgumentParser(
        prog="metacbr",
        description="A smaller, cleaner case base, with evidence that it still works.",
        epilog="Start with: metacbr maintain cases.csv -o kept.csv --report report.html",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"metacbr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name not in ("learn", "editors"):
            command.add_argument("file", metavar="FILE", help="CSV, TSV, xlsx, ARFF and more")
        for add in _OPTIONS[name]:
            add(command.add_argument)
        command.add_argument("--json", action="store_true", help="print one JSON document")
        if name != "editors":
            command.add_argument("--seed", type=int, default=None if name == "learn" else 0)
            command.add_argument("--jobs", type=int, metavar="N", help="use at most N cores")
            _reading(command.add_argument_group("reading the file").add_argument)
    return parser


def _reading(add: Any) -> None:
    several = {"action": "append", "default": [], "metavar": "COLUMN"}
    add("--target", metavar="COLUMN", help="a name, first, last, or a number from 1")
    add("--task", choices=["classification", "regression"], default="classification")
    add("--id", metavar="COLUMN", help="the column that names the cases")
    add("--ignore", **several, help="not an attribute; repeat it, or use commas")
    add("--nominal", **several, help="categories, whatever they look like")
    add("--encoding", help="such as cp1250")
    add("--separator", metavar="CHARACTER", help="such as ';' or tab")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--sheet", help="of a workbook")
    add("--metric", choices=["heom", "gower", "manhattan", "cosine", "hvdm"], default="heom")
    add("--weight", action="append", default=[], metavar="COLUMN=W", help="an attribute's weight")
    add("--tolerance", type=float, help="regression: targets this close agree")


def _describing(add: Any) -> None:
    add("--measure", action="append", metavar="KEY", help="repeat it, or give 'all'")
    add("--overlap", choices=["interval", "shared"], default="interval", help="for F2', F3', F4'")


def _choosing(add: Any) -> None:
    add(
        "--editor", action="append", metavar="NAME", help="once: use it; repeated: choose from them"
    )
    add("--max-loss", type=float, metavar="POINTS", help="the smallest case base within this loss")
    add("--balanced", action="store_true", help="judge by the mean recall of the classes")
    add("-k", "--k", type=int, default=3, help="how many neighbours vote (default: 3)")
    add(
        "--meta", action="append", metavar="META", help="a meta-case base, or 'shipped'; repeatable"
    )
    add("--selector", choices=["outcomes", "talk"], default="outcomes", help="talk: Bridge's vote")
    add("--plan", action="store_true", help="let the planner compose workflows")


def _maintaining(add: Any) -> None:
    add("-o", "--output", required=True, metavar="OUT", help="where to write the kept cases")
    add("--keep", metavar="N|P%", help="the most accurate case base of this size")
    add("--try", dest="tries", type=int, metavar="N", help="editors to try; 0 trusts the ranking")
    add("--time-limit", type=float, metavar="SECONDS", help="plan the trials to fit")
    add("--pin", action="append", default=[], metavar="ID", help="a case that always stays")
    add("--pin-column", metavar="COLUMN", help="cases marked yes, true, x or 1 here always stay")
    add("--no-guards", action="store_true", help="let a class lose all its cases")
    add("--removed", metavar="FILE", help="write the deleted records too")
    add("--reasons", metavar="FILE", help="write why each case went, as CSV or xlsx")
    add("--report", metavar="OUT.html", help="write a page that explains the run")
    add("--retain", metavar="META", help="add the outcome to this meta-case base")
    add("--force", action="store_true", help="replace existing files, though never the input")


def _auditing(add: Any) -> None:
    add("-o", "--output", metavar="FILE", help="write every case's score, as CSV or xlsx")
    add("--top", type=int, default=20, metavar="N", help="how many cases to show (default: 20)")
    add("--force", action="store_true", help="replace an existing file, though never the input")


def _learning(add: Any) -> None:
    add("files", nargs="+", metavar="FILE_OR_FOLDER")
    add("-o", "--output", required=True, metavar="META", help="made, or added to if it exists")
    add("--editor", action="append", metavar="NAME", help="repeatable (default: all)")
    add("--splits", type=int, metavar="N", help="meta-cases for each data set (default: 5)")
    add("--max-rows", type=int, metavar="N", help="cut each data set to this (default: 1000)")
    add("-k", "--k", type=int, help="how many neighbours vote (default: 3)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to work on")


_OPTIONS = {
    "describe": [_describing],
    "recommend": [_choosing],
    "maintain": [_maintaining, _choosing],
    "audit": [_auditing],
    "learn": [_learning],
    "editors": [],
}
