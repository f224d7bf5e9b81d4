"""``maintain``: choose an editor, apply it, and say how well that works."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Ints, Mask
from cbr.casebase import CaseBase
from cbr.errors import InputError, whole_number
from cbr.ordering import canonical_order, shuffled
from cbr.targets import REGRESSION
from maintenance.editor import name_of
from maintenance.guarded_editing import takes_a_size
from maintenance.guards import CLASS_FLOOR, PINNED, Guards
from maintenance.registry import BUILT_IN
from maintenance.sizes import Size, count_of
from maintenance.usable import check_usable
from metacase.cautions import cautions
from metacase.cycle import Cycle
from metacase.objectives import Objective
from metacase.pool import Pool
from metacase.recommendation import SELECTORS, adviser_for
from metacase.result import Result
from metacase.retaining import check_retainable, retain_outcome
from metacase.scheme import scheme_for
from metacase.store import FilePath
from metacase.trials import Rules


def maintain(
    cases: CaseBase,
    editors: Any = None,
    max_loss: float | None = None,
    keep: Size | None = None,
    k: int = 3,
    random_state: int = 0,
    *,
    balanced: bool = False,
    guards: bool = True,
    pin: Any = None,
    tries: int | None = None,
    selector: str = SELECTORS[0],
    plan: bool = False,
    meta: Any = None,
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
    search: dict[str, Any] = {
        "max_loss": max_loss,
        "keep": keep,
        "k": k,
        "random_state": random_state,
        "balanced": balanced,
        "guards": guards,
        "tries": tries,
        "selector": selector,
        "plan": plan,
        "time_limit": time_limit,
    }
    if retain is not None:
        check_retainable(retain)
    cycle, order = start_cycle(cases, editors, pin=pin, meta=meta, **search)
    name, edit = cycle.apply()
    evidence = cycle.evidence(name, edit.kept)
    back, pinned = np.argsort(order), cycle.rules.guards.pinned
    rescued = np.flatnonzero(edit.rescued[back])
    guarded = pd.DataFrame(
        {
            "row": cases.rows[rescued],
            "id": cases.ids[rescued],
            "label": cases.labels[rescued],
            "guard": np.where(pinned[back][rescued], PINNED, CLASS_FLOOR),
        }
    )
    trials = cycle.table.assign(chosen=cycle.table.index == name).reset_index(names="editor")
    options = {"editors": None if editors is None else list(cycle.adviser.pool.editors), **search}
    options["pin"] = cases.ids[pinned[back]].tolist() or None
    options["meta"] = _recorded(meta)
    warnings = tuple(cautions(cycle, name, edit, evidence))
    if retain is not None:
        retain_outcome(retain, cycle, name, edit, evidence)
    advice, kept, steps = cycle.shortlist.advice, edit.kept[back], edit.steps[back]
    public = (cases, name, evidence, trials, advice, guarded, warnings, options)
    return Result(*public, kept, steps, cycle.adviser.meta)


def start_cycle(
    cases: CaseBase,
    editors: Any = None,
    *,
    max_loss: float | None = None,
    keep: Size | None = None,
    k: int = 3,
    random_state: int = 0,
    balanced: bool = False,
    guards: bool = True,
    pin: Any = None,
    tries: int | None = None,
    selector: str = SELECTORS[0],
    plan: bool = False,
    meta: Any = None,
    time_limit: float | None = None,
) -> tuple[Cycle, Ints]:
    """Make the choice that ``maintain`` would, and return it with the order of its cases."""
    check_usable(cases)
    if balanced and cases.task == REGRESSION:
        raise InputError("Balanced accuracy is for classes. Leave it out for regression.")
    objective = Objective(max_loss, keep, balanced)
    adviser = adviser_for(cases.task, editors, objective, k, random_state, meta, selector, plan)
    if keep is not None and editors is None and selector != "talk":
        adviser = replace(adviser, pool=_of_any_size(adviser.pool))
    tries = (
        whole_number("tries", tries, 0) if tries is not None else 0 if selector == "talk" else None
    )
    order = canonical_order(cases, random_state)
    floor = k // 2 + 1 if guards else 0
    share = None
    if keep is not None:
        # A count is of the output, which the unlabelled cases are in too.
        size = count_of(keep, len(cases) + len(cases.unlabelled)) - len(cases.unlabelled)
        share = max(size, 1) / len(cases)
    rules = Rules(k, Guards(floor, pinned_cases(cases, pin)[order]), share, balanced)
    ordered, pool = shuffled(cases, order), adviser.pool.editors
    choosing = ((len(pool) > 1 or plan) and tries != 0) or max_loss is not None
    scheme = scheme_for(ordered, pool, choosing, time_limit)
    return Cycle(ordered, adviser, rules, scheme, tries), order


def _of_any_size(pool: Pool) -> Pool:
    """Return the editors that can be asked for a size, and the plug-ins."""
    return Pool(
        {
            name: editor
            for name, editor in pool.editors.items()
            if "keep=" not in name and (takes_a_size(editor) or name_of(editor) not in BUILT_IN)
        }
    )


def pinned_cases(cases: CaseBase, pin: Any) -> Mask:
    """Return which cases some ids, or a mask of the input, pin."""
    if pin is None:
        return np.zeros(len(cases), dtype=bool)
    wanted = [pin] if isinstance(pin, str) or not isinstance(pin, Iterable) else list(pin)
    if wanted and all(isinstance(each, bool | np.bool_) for each in wanted):
        if len(wanted) == len(cases):
            return np.array(wanted)
        if len(wanted) != len(cases) + len(cases.unlabelled) or len(wanted) <= cases.rows.max():
            raise InputError(
                f"A mask of pinned cases needs one value for each of the {len(cases)}."
            )
        return np.array(wanted)[cases.rows]
    ids, names = list(map(str, cases.ids)), set(map(str, wanted))
    if strays := sorted(names - {*ids, *map(str, cases.unlabelled_ids)}):
        raise InputError(
            f"Cannot pin {strays[0]!r}: no case has that id. Ids look like {ids[0]!r}."
        )
    return np.array([each in names for each in ids])


def _recorded(meta: Any) -> list[str] | None:
    if meta is None:
        return None
    sources = meta if isinstance(meta, list | tuple) else [meta]
    return [Path(each).name if isinstance(each, str | Path) else repr(each) for each in sources]
