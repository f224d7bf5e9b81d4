"""``maintain`` and ``recommend``: the cycle as users call it."""

from typing import Any

from cbr.casebase import CaseBase
from cbr.storage import FilePath
from maintenance.sizes import Size
from metacase import cycle
from metacase.options import OUTCOMES, Editors, Meta, Options
from metacase.result import Result
from metacase.retrieve import recommending
from metacase.retrieve.advice import Recommendation


def maintain(
    cases: CaseBase,
    editors: Editors = None,
    max_loss: float | None = None,
    keep: Size | None = None,
    k: int = 3,
    random_state: int = 0,
    *,
    balanced: bool = False,
    guards: bool = True,
    pin: object = None,
    tries: int | None = None,
    selector: str = OUTCOMES,
    plan: bool = False,
    meta: Meta = None,
    retain: FilePath | None = None,
    time_limit: float | None = None,
) -> Result:
    """Return a smaller case base, with held-out evidence of what that costs.

    By default it seeks the best harmonic mean of the share deleted and the accuracy.

    Parameters
    ----------
    editors
        One editor to apply, or several to choose from, as names or objects.
    max_loss
        Seek the smallest case base that the evidence puts within this many points of accuracy.
    keep
        Seek the most accurate case base of this size: a count, or a share such as ``"10%"``.
    k
        How many neighbours will vote when the case base is used.
    balanced
        Judge by the mean recall of the classes, in place of accuracy.
    guards
        Keep at least k // 2 + 1 cases of each class.
    pin
        Cases that always stay: their ids, or a boolean mask.
    tries
        How many of the best-ranked editors to try (3). 0 trusts the ranking.
    selector
        ``"outcomes"``, or ``"talk"`` for the vote of Bridge's talk, with no trials.
    plan
        Take the shortlist from the planner's workflows.
    meta
        The meta-case base to consult: a path, ``"shipped"`` (the default), or a list of these.
    retain
        A meta-case base to add the outcome to. It need not exist yet.
    time_limit
        Seconds. Trials shrink, and slow editors are passed over, to fit the expected time.
    """
    return cycle.run(cases, _options(**locals()))


def recommend(
    cases: CaseBase,
    editors: Editors = None,
    *,
    max_loss: float | None = None,
    balanced: bool = False,
    k: int = 3,
    random_state: int = 0,
    meta: Meta = None,
    selector: str = OUTCOMES,
    plan: bool = False,
) -> Recommendation:
    """Rank editors for a case base from the meta-case base alone. Nothing is run on the cases.

    The arguments are those of ``maintain``.
    """
    return recommending.recommend(cases, _options(**locals()))


def _options(cases: CaseBase, **arguments: Any) -> Options:
    """Return a function's arguments as options, without listing them once more."""
    return Options(**arguments)
