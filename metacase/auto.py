"""The whole cycle as a sampler."""

from collections.abc import Collection
from typing import Any, ClassVar

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.reasoners.kinds import ReasonerLike
from cbr.reasoners.reasoning import MAJORITY
from cbr.solutions import SCALAR_TASKS
from maintenance.editor import Editor, parameters
from maintenance.sizes import Size
from metacase.cycle import choose_and_edit
from metacase.options import Editors, Meta, Options


@parameters
class AutoEditor(Editor):
    """Choose an editor as ``maintain`` does, and keep the cases that it would.

    The parameters are those of ``maintain``. After fitting, ``editor_`` names the choice and
    ``trials_`` shows why.
    """

    tasks: ClassVar[Collection[str]] = SCALAR_TASKS

    editors: Editors = None
    max_loss: float | None = None
    keep: Size | None = None
    k: int = 3
    aggressive: bool = False
    reasoner: ReasonerLike | None = None
    vote: str = MAJORITY
    balanced: bool = False
    guards: bool = True
    tries: int | None = None
    meta: Meta = None
    metric: Any = None
    random_state: int = 0

    def select(self, cases: CaseBase) -> Mask:
        options = self.get_params(deep=False)
        del options["metric"]
        choice, candidate, edit = choose_and_edit(cases, Options(**options))
        self.editor_, self.trials_ = str(candidate), choice.trials.rename(index=str)
        return edit.kept
