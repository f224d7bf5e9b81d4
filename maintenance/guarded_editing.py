"""Running an editor under guards, and to an exact size."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from cbr.arrays import Array, Ints, Mask
from cbr.cases.casebase import CaseBase
from maintenance.chains import steps_of
from maintenance.context import Context
from maintenance.editor import Editor, check_task, edit_further, name_of
from maintenance.editors.compact.editor import Compact, idle_at_floor
from maintenance.editors.exemplars import Exemplars
from maintenance.guards import Guards, most_typical_first

TOO_OLD = "age"


@dataclass
class Edit:
    """Which cases stay, which of them only through a guard, and which step deleted the others."""

    kept: Mask
    rescued: Mask
    steps: Array

    def unshuffled(self, order: Ints) -> "Edit":
        """Return the edit of the cases as they were before they were put in this order."""
        back = np.argsort(order)
        return Edit(self.kept[back], self.rescued[back], self.steps[back])

    def narrow(self, left: Mask, step: str) -> None:
        """Record that a step deleted all but these."""
        self.steps[self.kept & ~left], self.kept = step, left.copy()

    def restore(self, cases: CaseBase, guards: Guards) -> None:
        """Put back what the guards require."""
        restored = guards.restore(cases, self.kept)
        self.rescued, self.kept = self.rescued | (restored & ~self.kept), restored


def guarded_edit(
    editor: Editor,
    cases: CaseBase,
    context: Context,
    size: int | None = None,
    recent: Mask | None = None,
) -> Edit:
    """Run an editor under guards. With a ``size``, keep just that many unless guards need more.

    An editor that keeps too many is followed by one of ours. One that keeps too few gets back
    the deleted cases that their neighbours agree with most. If only the ``recent`` cases are
    wanted, the others go first.
    """
    check_task(editor, cases.task)
    *steps, last = steps_of(editor)
    total = len(cases)
    edit = Edit(np.ones(total, bool), np.zeros(total, bool), np.full(total, "", dtype=object))
    if recent is not None:
        edit.narrow(recent, TOO_OLD)
    for step in steps:
        _take_step(edit, step, cases, context)
    _take_step(edit, last, cases, context, size if takes_a_size(last) else None)
    edit.restore(cases, context.guards)
    if size is not None and edit.kept.sum() > size:
        cutter = Compact(k=context.reasoner.k) if cases.solutions.are_scalar else Exemplars()
        _take_step(edit, cutter.set_params(keep=size), cases, context)
    if size is not None and edit.kept.sum() < size:
        edit.kept[most_typical_first(cases, ~edit.kept)[: size - edit.kept.sum()]] = True
    edit.steps[edit.kept] = ""
    edit.rescued &= edit.kept
    return edit


def with_idle_marked(edit: Edit, editor: Editor, cases: CaseBase, context: Context) -> Edit:
    """Count as rescued the cases that an editor kept only because it saw the guards."""
    if not steps_of(editor)[-1].sees_context() or edit.kept.all():
        return edit
    idle = context.guards.pinned
    if cases.solutions.are_scalar:
        idle = idle | idle_at_floor(cases, context, edit.kept)
    return replace(edit, rescued=edit.rescued | idle)


def takes_a_size(editor: Editor) -> bool:
    """Say whether the editor's last step can be asked for a number of cases."""
    return "keep" in steps_of(editor)[-1].get_params(deep=False)


def _take_step(
    edit: Edit, step: Editor, cases: CaseBase, context: Context, size: int | None = None
) -> None:
    sized = step if size is None else clone(step).set_params(keep=size)
    if step.sees_context():
        # Cases that were put back afterwards would upset the votes of a finely tuned set.
        edit.restore(cases, context.guards)
        left = edit_further(step, cases, edit.kept, replace(context, size=size))
    else:
        left = edit_further(sized, cases, edit.kept)
    edit.narrow(left, name_of(sized))
