"""The file of ``--test``, read as its case base was."""

from argparse import Namespace
from typing import TYPE_CHECKING

from cbr.errors import InputError

if TYPE_CHECKING:
    from cbr.cases.casebase import CaseBase


def read_test(options: Namespace, cases: "CaseBase") -> "CaseBase":
    """Return the labelled cases of the test file. It may have another format and column order."""
    from cbr.cases.casebase import CaseBase
    from cbr.cases.table import Table
    from cbr.files import read_queries
    from cbr.reasoners.records import as_classes

    table = Table(cases.table.sample, cases.schema)
    test = read_queries(options.test, table, labelled=True, model=options.model).coded
    test.warn()
    labels = as_classes(test.labels) if cases.solutions.has_classes else test.labels
    try:
        return CaseBase(Table(test.values, test.schema), labels, task=cases.task, ids=test.ids)
    except InputError as error:
        raise InputError(f"{options.test}: {error}") from error
