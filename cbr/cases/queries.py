"""Test cases that came from elsewhere."""

from cbr.cases.casebase import CaseBase, Split
from cbr.errors import InputError


def with_test_cases(cases: CaseBase, test: CaseBase) -> Split:
    """Return the split that puts some test cases, which came from elsewhere, to all the cases."""
    if not isinstance(test, CaseBase):
        raise InputError(
            f"The test cases must be a CaseBase, not {type(test).__name__}. Make one with "
            "metacbr.CaseBase(X, y) or metacbr.read(path)."
        )
    if test.task != cases.task:
        raise InputError(f"The test cases are for {test.task}, and the cases for {cases.task}.")
    if cases.metric == "precomputed":
        raise InputError("A precomputed matrix has no distances to test cases. Give a function.")
    split = Split(cases, test, cases.encode(test))
    if cases.solutions.has_classes and (split.truth < 0).all():
        raise InputError(
            f"No test case has a label of the case base: they look like {test.labels[0]!r}, and "
            f"its own like {cases.labels[0]!r}. Spell them alike."
        )
    return split
