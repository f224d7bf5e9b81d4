"""The options that several commands share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import metacbr
from cbr.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from cbr.files import CaseFile

_LAYOUT = ("encoding", "separator", "decimal", "header", "sheet", "model")
_READ_AS_GIVEN = (
    *("target", "task", "id", "group", "time", "ignore", "nominal", "missing", "text", "labels"),
    *(*_LAYOUT, "tolerance", "metric"),
)


def add_file(parser: ArgumentParser) -> None:
    """Add the file of cases."""
    parser.add_argument("file", metavar="FILE", help="CSV, xlsx, Parquet, JSONL, ARFF and more")


def add_reading(parser: ArgumentParser) -> None:
    """Add the options that say what is in a file, and how its cases are compared."""
    several: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
    add = parser.add_argument_group("what the columns are").add_argument
    add("--target", metavar="COLUMN", help="a name, first, last, or a number from 1")
    tasks = ["classification", "regression", "solutions"]
    add("--task", choices=tasks, default=tasks[0], help="solutions: texts, vectors or lists")
    add(
        "--no-target", action="store_const", dest="task", const="retrieval", help="no labels at all"
    )
    add("--id", metavar="COLUMN", help="the column that names the cases")
    add("--group", metavar="COLUMN", help="cases that share it stay on one side of every test")
    add("--time", metavar="COLUMN", help="dates or numbers; the past is tested on the future")
    add("--text", metavar="COLUMN", help="compare the cases by what this column says")
    add("--labels", metavar="FILE", help="the labels of an .npy file, one for each row")
    add("--ignore", **several, help="not an attribute; repeat it, or use commas")
    add("--nominal", **several, help="categories, whatever they look like")
    add("--missing", action="append", default=[], metavar="VALUE", help="stands for no value")
    add = parser.add_argument_group("how cases are compared").add_argument
    add(
        "--metric",
        choices=["heom", "gower", "manhattan", "cosine", "hvdm"],
        help="default: cosine for vectors and text, else heom",
    )
    add("--weight", action="append", default=[], metavar="COLUMN=W", help="an attribute's weight")
    add("--tolerance", type=float, help="numbers or solutions this close agree")
    add_layout(parser)


def add_layout(parser: ArgumentParser) -> None:
    """Add the options that overrule the guesses about how a file is laid out."""
    add = parser.add_argument_group("if the file is misread").add_argument
    add("--encoding", help="such as cp1250")
    add("--separator", metavar="CHARACTER", help="such as ';' or tab")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--sheet", help="of a workbook; or an array of an .npz file")
    add = parser.add_argument_group("embedding text").add_argument
    add("--model", metavar="NAME|FOLDER", help="a sentence model (default: all-MiniLM-L6-v2)")


def add_running(parser: ArgumentParser, seed: int | None = 0) -> None:
    """Add the options for how a command runs and prints."""
    add = parser.add_argument_group("running").add_argument
    add("--json", action="store_true", help="print one JSON document")
    add("--seed", type=int, default=seed, help="for everything that is random (default: 0)")
    add("--jobs", type=int, metavar="N", help="use at most N cores")


def add_listing(parser: ArgumentParser, about_the_output: str) -> None:
    """Add the options of a command that lists suspect cases."""
    add_file(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help=about_the_output)
    about = "cases this close are duplicates (default: found from the data)"
    add("--within", type=float, metavar="DISTANCE", help=about)
    add("--top", type=int, default=20, metavar="N", help="how many to show (default: 20)")
    add("--force", action="store_true", help="replace an existing file, though never the input")
    add_reading(parser)
    add_running(parser)


def load_for_listing(options: Namespace) -> "CaseFile":
    """Read the command's file, once it is known that the list could be written."""
    from cbr.files import check_outputs, check_tables

    outputs = [options.output] if options.output else []
    check_outputs(outputs, inputs_of(options), options.force)
    check_tables(outputs)
    return load(options)


def write_listing(table: "pd.DataFrame", options: Namespace) -> dict[str, str]:
    """Write the list if that was asked for, and return what was written."""
    from cbr.files import table_bytes
    from cbr.runtime.storage import write_atomically

    if not options.output:
        return {}
    content = table_bytes(table, options.output)
    write_atomically(options.output, content, private_as=inputs_of(options))
    return {"output": options.output}


def reading_of(options: Namespace) -> dict[str, Any]:
    """Return the options of ``add_reading`` as arguments of ``load``."""
    reading = {name: getattr(options, name) for name in _READ_AS_GIVEN}
    return reading | {"weights": numbers_by_name(options.weight, "--weight", "COLUMN")}


def columns_of(options: Namespace) -> dict[str, Any]:
    """Return those of ``reading_of`` that hold for every file of the same cases."""
    return {name: each for name, each in reading_of(options).items() if name not in _LAYOUT}


def layout_of(options: Namespace) -> dict[str, Any]:
    """Return the options of ``add_layout`` as arguments of ``read_queries``."""
    return {name: getattr(options, name) for name in _LAYOUT}


def inputs_of(options: Namespace) -> list[str]:
    """Return the files that ``load`` reads, which no output may replace."""
    return [path for path in (options.file, options.labels) if path]


def load(options: Namespace, **overrides: Any) -> "CaseFile":
    """Read the command's file."""
    return metacbr.load(options.file, **reading_of(options) | overrides)


def numbers_by_name(settings: Iterable[str], flag: str, what: str) -> dict[str, float] | None:
    """Return the values of a repeated option that is written NAME=NUMBER, or None for none."""
    numbers = {}
    for setting in settings:
        name, _, number = setting.rpartition("=")
        try:
            numbers[name] = float(number)
        except ValueError as error:
            raise InputError(f"Write {flag} as {what}=NUMBER, not {setting!r}.") from error
    return numbers or None


def split_commas(names: Iterable[str]) -> list[str]:
    """Return the values of an option that may be repeated or hold commas."""
    return [part.strip() for name in names for part in name.split(",")]
