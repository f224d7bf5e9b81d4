"""The file of ``--test``, read as its case base was."""

from argparse import Namespace
from typing import TYPE_CHECKING

from cbr.errors import InputError

if TYPE_CHECKING:
    from cbr.cases.casebase import CaseBase


def read_test(options: Namespace, cases: "CaseBase") -> "CaseBase":
    """Return the labelled cases of the test file. It may have another format and column order."""
    from cbr.cases.casebase import CaseBase
    from cbr.files import parsing_of, read_queries
    from cbr.reasoners.records import as_classes

    test = read_queries(options.test, parsing := parsing_of(cases), model=options.model)
    if test.labels is None:
        target = parsing.get("target", {}).get("name")
        column = f"no column {target!r}" if target else "no column known to hold the labels"
        raise InputError(f"{options.test} has {column}, so nothing can be scored against it.")
    labels = as_classes(test.labels) if cases.solutions.has_classes else test.labels
    nominal = [
        name for name, flag in zip(cases.table.names, cases.table.nominal, strict=True) if flag
    ]
    try:
        return CaseBase(test.frame, labels, task=cases.task, nominal=nominal, ids=test.ids)
    except InputError as error:
        raise InputError(f"{options.test}: {error}") from error
