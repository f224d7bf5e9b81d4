"""``maintain`` and ``recommend``: the cycle as users call it."""

from collections.abc import Hashable, Mapping
from typing import Any

from cbr.cases.casebase import CaseBase
from cbr.reasoners.kinds import ReasonerLike
from cbr.reasoners.reasoning import MAJORITY
from cbr.runtime.storage import FilePath
from maintenance.sizes import Size
from metacase import cycle
from metacase.options import OUTCOMES, Editors, Meta, Options
from metacase.retrieve import recommending
from metacase.retrieve.advice import Recommendation
from metacbr.result import Result


def maintain(
    cases: CaseBase,
    editors: Editors = None,
    max_loss: float | None = None,
    keep: Size | None = None,
    k: int | None = None,
    random_state: int = 0,
    *,
    within: float | None = None,
    aggressive: bool = False,
    reasoner: ReasonerLike | None = None,
    vote: str = MAJORITY,
    threshold: float | str | None = None,
    out_of_scope: Hashable = None,
    max_error: float | None = None,
    tune: bool = False,
    test: CaseBase | None = None,
    balanced: bool = False,
    class_weight: Mapping[Any, float] | None = None,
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

    By default it deletes as much as it can without harm: the accuracy, each class's recall and the
    order of ``predict_proba`` must all be expected to hold. If no edit passes, every case stays.

    Parameters
    ----------
    editors
        One editor to apply, or several to choose from, as names or objects. One is applied: the
        best harmless one, or else the least harmful.
    max_loss
        The points of accuracy that may be lost (1). The other limits move with it.
    keep
        Seek the best case base of this size: a count, or a share such as ``"10%"``.
    k
        How many neighbours will vote when the case base is used (3).
    within
        For cases with no solutions: keep few, such that each deleted one has a kept one within
        this distance. With neither this nor ``keep``, only copies and near copies go.
    aggressive
        Seek the best harmonic mean of the share deleted and the accuracy, whatever the harm.
    reasoner
        What will use the kept cases. ``"plain"``, the default, is any k-NN that has only them.
        ``"saved"`` is ``result.reasoner``, which also has the scaling of the whole and our rules
        for ties. Or give a scikit-learn estimator or pipeline, whose k is then taken from it.
    vote
        ``"majority"``, or to weigh the neighbours by ``"similarity"`` or by ``"distance"``.
    threshold
        The similarity that the nearest case must have for a query to be answered; under cosine,
        the cosine. A good query that is turned away is then a loss. ``"auto"`` chooses it.
    out_of_scope
        The label of examples that should get no answer. With no threshold, it implies ``"auto"``.
    max_error
        Choose the threshold that answers the most queries while at most this percentage of the
        answers is wrong, at 95% confidence.
    tune
        Choose the similarity and the vote too, and k unless it is given. It implies ``"saved"``.
        With ``editors="none"`` no case is deleted.
    test
        Take the evidence from these cases, which play no part in the choice.
    balanced
        Judge by the mean recall of the classes, in place of accuracy.
    class_weight
        By label, how many times as much an error on a case of that class costs.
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
    return Result(**vars(cycle.run(cases, _options(**locals()))))


def recommend(
    cases: CaseBase,
    editors: Editors = None,
    *,
    max_loss: float | None = None,
    aggressive: bool = False,
    balanced: bool = False,
    k: int | None = None,
    random_state: int = 0,
    meta: Meta = None,
    selector: str = OUTCOMES,
    plan: bool = False,
    reasoner: ReasonerLike | None = None,
    vote: str = MAJORITY,
    tune: bool = False,
) -> Recommendation:
    """Rank editors for a case base from the meta-case base alone. Nothing is run on the cases.

    The arguments are those of ``maintain``.
    """
    return recommending.recommend(cases, _options(**locals()))


def _options(cases: CaseBase, **arguments: Any) -> Options:
    """Return a function's arguments as options, without listing them once more."""
    return Options(**arguments)
