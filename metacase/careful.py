"""Our editors that keep each class in the answers, and the sizes at which they are tried."""

from dataclasses import replace

import numpy as np

from cbr.cases.casebase import CaseBase
from cbr.evaluation.splitting import MOST_TO_CROSS_VALIDATE
from cbr.reasoners.plain import PlainReasoner
from maintenance.composition import class_of
from maintenance.guards import class_floor
from maintenance.sizes import LADDER
from metacase.candidates import COMPACT, FAIR_COMPACT, FAITHFUL, NO_EDITING, Candidate

# Shares of the cases. A search that adds cases grows dear, and deleting is then the better.
_MOST_ADDED, _MOST_ADDED_WHEN_LARGE = 0.33, 0.15
LEAST_KEPT_FROM_ALL = 0.15  # To a smaller share than this, deleting is a slow way down.
_LEAST_SHARE_WHEN_SMALL, _LEAST_KEPT = 0.02, 8


def careful_editors(cases: CaseBase, template: Candidate) -> list[Candidate]:
    """Return ``template`` with each of them that suits the cases."""
    adding = FAIR_COMPACT if cases.solutions.has_classes else COMPACT
    suited = [each for each in (adding, FAITHFUL) if cases.task in class_of(each).tasks]
    return [replace(template, editor=each) for each in suited]


def at_every_size(
    candidate: Candidate, cases: CaseBase, *, guards: bool = True, is_alone: bool = False
) -> list[Candidate]:
    """Return a candidate at each size that is worth a trial, if it offers sizes and has none.

    One that ``is_alone`` has no other editor to leave the large sizes to.
    """
    if not candidate.lacks_a_size:
        return []
    is_large = len(cases) > MOST_TO_CROSS_VALIDATE
    floor = class_floor(candidate.k) if guards else 0
    least = max(np.minimum(cases.class_sizes, floor).sum(), _LEAST_KEPT) / len(cases)
    least = least if is_large else max(least, _LEAST_SHARE_WHEN_SMALL)
    most = _MOST_ADDED_WHEN_LARGE if is_large else _MOST_ADDED
    if candidate.starts_from_all or is_alone:
        most = 1
    return [replace(candidate, keep=share, label="") for share in LADDER if least <= share <= most]


def curves(cases: CaseBase, k: int) -> list[Candidate]:
    """Return what a meta-case holds of them: every size, for the plain reasoner."""
    editors = careful_editors(cases, Candidate(editor=NO_EDITING, reasoner=PlainReasoner(k=k)))
    return [each for editor in editors for each in at_every_size(editor, cases)]
