"""Editors that are a series of steps."""

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from maintenance.editor import Composite, Editor, Voting, edit_further


class Chain(Composite):
    """Runs each of its parts on what the last one kept, with every model rebuilt."""

    def select(self, cases: CaseBase) -> Mask:
        kept = np.ones(len(cases), dtype=bool)
        for step in steps_of(self):
            kept = edit_further(step, cases, kept)
        return kept


class Classic(Chain, Voting):
    """A published editor that is a noise step followed by a redundancy step."""


def steps_of(editor: Editor) -> list[Editor]:
    """Return the editor's steps in order, with sequences and the classic pairs expanded."""
    if not isinstance(editor, Chain):
        return [editor]
    return [step for part in editor.parts() for step in steps_of(part)]
