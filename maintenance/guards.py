"""What must stay whatever an editor says, and editing to an exact size."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from cbr.arrays import Array, Ints, Mask
from cbr.casebase import CaseBase
from maintenance.composition import Sequence, steps_of, trace
from maintenance.editor import Editor, check_task, edit_further
from maintenance.editors.compact import Compact

PINNED, CLASS_FLOOR = "pinned", "class floor"
_DEPTH = 10


@dataclass(frozen=True)
class Guards:
    """Every class keeps ``floor`` cases, or all that it has, and the pinned cases stay."""

    floor: int
    pinned: Mask

    def take(self, positions: Ints) -> "Guards":
        """Return the guards for some of the cases."""
        return replace(self, pinned=self.pinned[positions])

    def restore(self, cases: CaseBase, kept: Mask) -> Mask:
        """Return the kept cases with the pinned ones, and the most typical of any short class."""
        kept = kept | self.pinned
        left = np.bincount(cases.codes[kept], minlength=len(cases.classes))
        lacking = np.minimum(self.floor, cases.class_sizes) - left
        if lacking.max() > 0:
            spare = _most_typical_first(cases, ~kept)
            for code in np.flatnonzero(lacking > 0):
                kept[spare[cases.codes[spare] == code][: lacking[code]]] = True
        return kept


@dataclass(frozen=True)
class Edit:
    """Which cases stay, which of them only through a guard, and which step deleted the others."""

    kept: Mask
    rescued: Mask
    steps: Array


def guarded_edit(
    editor: Editor, cases: CaseBase, guards: Guards, size: int | None = None, k: int = 3
) -> Edit:
    """Run an editor under guards. With a ``size``, keep just that many unless guards need more.

    An editor that keeps too many is followed by ``compact``. One that keeps too few gets back
    the deleted cases that their neighbours agree with most.
    """
    check_task(editor, cases.task)
    own, steps = _run(editor, cases, size, k)
    kept = guards.restore(cases, own)
    if size is not None and kept.sum() > size:
        own, steps = _run(editor, cases, max(1, 2 * size - int(kept.sum())), k)
        kept = _trimmed(cases, guards.restore(cases, own), guards, size)
        steps[own & ~kept] = "keep"
    rescued = kept & ~own
    if size is not None and kept.sum() < size:
        kept[_most_typical_first(cases, ~kept)[: size - kept.sum()]] = True
    steps[kept] = ""
    return Edit(kept, rescued, steps)


def takes_a_size(editor: Editor) -> bool:
    """Say whether the editor's last step can be asked for a number of cases."""
    return "keep" in steps_of(editor)[-1].get_params(deep=False)


def _run(editor: Editor, cases: CaseBase, size: int | None, k: int) -> tuple[Mask, Array]:
    *first, last = steps_of(editor)
    if size is not None and takes_a_size(editor):
        last = clone(last).set_params(keep=size)
    kept, steps = np.ones(len(cases), dtype=bool), np.full(len(cases), "", dtype=object)
    for name, left in trace(Sequence([*first, last]), cases):
        steps[kept & ~left], kept = name, left
    if size is not None and kept.sum() > size:
        left = edit_further(Compact(k=k, keep=size), cases, kept)
        steps[kept & ~left], kept = "compact", left
    return kept, steps


def _trimmed(cases: CaseBase, kept: Mask, guards: Guards, size: int) -> Mask:
    left = np.bincount(cases.codes[kept], minlength=len(cases.classes))
    excess = kept.sum() - size
    for case in _most_typical_first(cases, kept & ~guards.pinned)[::-1] if excess > 0 else []:
        if excess > 0 and left[cases.codes[case]] > guards.floor:
            kept[case] = False
            left[cases.codes[case]] -= 1
            excess -= 1
    return kept


def _most_typical_first(cases: CaseBase, among: Mask) -> Ints:
    positions = np.flatnonzero(among)
    near = cases.neighbours(_DEPTH)[positions]
    friends = cases.agree(cases.targets[near], cases.targets[positions, None]).sum(axis=1)
    return positions[np.argsort(-friends, kind="stable")]
