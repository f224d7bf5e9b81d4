"""What a user wants of an edit, and which of several edits gives it."""

from numbers import Real

from cbr.errors import InputError
from cbr.evaluation.scoring import ErrorCosts
from maintenance.sizes import Size, count_of
from metacase.objectives.goals import Aggressive, MostAccurate, Objective
from metacase.objectives.harmless import Harmless, PreferHarmless

__all__ = ["Objective", "objective_for"]


def objective_for(
    *,
    costs: ErrorCosts,
    max_loss: float | None,
    keep: Size | None,
    aggressive: bool,
    only_tunes: bool,
    must_edit: bool,
) -> Objective:
    """Return the objective of some options. With ``must_edit`` the user has named the editors."""
    if max_loss is not None and not (isinstance(max_loss, Real) and 0 <= max_loss <= 100):
        raise InputError(f"max_loss is in points of accuracy, from 0 to 100, not {max_loss!r}.")
    if max_loss is not None and keep is not None:
        raise InputError("Give either max_loss or keep: each settles the size in its own way.")
    if max_loss is not None and aggressive:
        raise InputError("Give either max_loss or aggressive: an aggressive run has no limit.")
    if keep is not None:
        count_of(keep, 1)

    has_size = keep is not None or only_tunes
    goal = MostAccurate(costs=costs) if has_size else Aggressive(costs=costs)
    if aggressive:
        return goal
    if max_loss is not None and not only_tunes:
        return Harmless(costs=costs, goal=goal, max_loss=max_loss)
    kind = PreferHarmless if has_size or must_edit else Harmless
    return kind(costs=costs, goal=goal)
