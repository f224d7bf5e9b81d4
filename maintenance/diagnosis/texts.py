"""The cases' texts, short enough for a table."""

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.errors import shortened

_LONGEST = 120


def text_columns(cases: CaseBase, **positions: Ints) -> dict[str, list[str]]:
    """Return a column of texts under each name, or none if the cases have none. -1 is no case."""
    texts = cases.texts
    if texts is None:
        return {}
    return {
        name: [shortened(texts[at], _LONGEST) if at >= 0 else "" for at in some]
        for name, some in positions.items()
    }
