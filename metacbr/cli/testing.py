"""The file of ``--test``, read as its case base was."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

import metacbr
from cbr.errors import InputError, faults_of
from metacbr.cli import common

if TYPE_CHECKING:
    from cbr.cases.casebase import CaseBase
    from cbr.files import CaseFile


def add_test(add: Callable[..., object], about: str, required: bool = False) -> None:
    """Add the options that name the test cases."""
    add("--test", required=required, metavar="FILE", help=about)
    add("--test-sheet", metavar="SHEET", help="their sheet or array (default: as --sheet)")


def read_test(options: Namespace, cases: "CaseBase") -> "CaseBase":
    """Return the labelled cases of the test file. It may have another format and column order."""
    from cbr.cases.casebase import CaseBase
    from cbr.cases.table import Table
    from cbr.cases.targets import as_classes
    from cbr.files import read_queries

    schema, is_scalar = cases.schema, cases.solutions.are_scalar
    if not (schema.target.name or schema.order) and options.target:
        schema = schema.with_target_named(options.target)
    read = partial(
        read_queries, options.test, Table(cases.table.sample, schema), labelled=is_scalar
    )
    layout = common.layout_of(options) | {"sheet": options.test_sheet or options.sheet}
    if cases.origin is None:  # A saved reasoner: the options can only be for the test file.
        file = read(**layout)
    else:
        del layout["encoding"]  # The schema holds it, for a file that is not in UTF-8.
        try:
            file = read(**layout)
        except InputError:  # The options may be for the cases' file alone.
            file = read(model=options.model, sheet=options.test_sheet)
    test = file.coded
    test.warn()
    with faults_of(options.test):
        y, model = test.labels if is_scalar else None, None
        if cases.solutions.has_classes:
            y = as_classes(test.labels)
        elif cases.solutions.are_free_form:
            y, model = file.free_form(schema.target.name), options.model
        table = Table(test.values, test.schema)
        return CaseBase(table, y, task=cases.task, ids=test.ids, solution_model=model)


def load_beside_test(options: Namespace) -> "CaseFile":
    """Read a file of kept cases, which may be too few to show that a column holds categories.

    The test file shows it, so such a column is read as if ``--nominal`` named it.
    """
    reading = common.reading_of(options)
    try:
        sheet = options.test_sheet or options.sheet
        test = None if options.text else metacbr.load(options.test, **reading | {"sheet": sheet})
    except InputError:  # It may be fit only to be read as the cases are.
        test = None
    if test is None:
        return common.load(options)
    schema = test.cases.schema
    names = [each.name for each in schema.attributes if each.categories is not None]
    try:
        file = common.load(options)
    except InputError:
        names += [schema.target.name] if test.cases.solutions.has_classes else []
        return common.load(options, nominal=[*options.nominal, *names])
    table = file.cases.table
    is_settled = table.nominal | (table.values % 1 > 0).any(axis=0)
    settled = {*compress(table.names, is_settled), options.id, options.group, options.time}
    present = {column["name"] for column in file.summary["columns"]}
    names = [name for name in names if name in present - settled]
    return common.load(options, nominal=[*options.nominal, *names]) if names else file
