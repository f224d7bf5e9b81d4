"""What the user asked for, checked once."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TypeAlias

from cbr.casebase import CaseBase
from cbr.errors import InputError, unknown, whole_number
from cbr.storage import FilePath
from cbr.targets import REGRESSION
from maintenance.composition import EditorLike
from maintenance.sizes import Size, count_of
from maintenance.usable import check_usable
from metacase.objectives import Objective
from metacase.retain.metacases import MetaCaseBase

OUTCOMES, TALK = SELECTORS = ("outcomes", "talk")

Editors: TypeAlias = EditorLike | Iterable[EditorLike] | None
Source: TypeAlias = FilePath | MetaCaseBase
Meta: TypeAlias = Source | list[Source] | tuple[Source, ...] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of ``maintain``, which says what each means."""

    editors: Editors = None
    max_loss: float | None = None
    keep: Size | None = None
    k: int = 3
    random_state: int = 0
    balanced: bool = False
    guards: bool = True
    pin: object = None
    tries: int | None = None
    selector: str = OUTCOMES
    plan: bool = False
    meta: Meta = None
    retain: FilePath | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        whole_number("k", self.k)
        whole_number("random_state", self.random_state, 0)
        if self.tries is not None:
            whole_number("tries", self.tries, 0)
        if self.selector not in SELECTORS:
            raise unknown("selector", self.selector, SELECTORS)
        if self.plan and (self.editors is not None or self.selector == TALK):
            raise InputError(
                "A plan makes its own shortlist. Give no editors and no selector with it."
            )
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, Real) and limit > 0):
            raise InputError(f"The time limit must be a positive number of seconds, not {limit!r}.")
        self.objective.check()

    @cached_property
    def objective(self) -> Objective:
        """What makes one edit better than another."""
        return Objective(max_loss=self.max_loss, keep=self.keep, balanced=self.balanced)

    @property
    def trusts_retrieval(self) -> bool:
        """Whether the best-ranked candidate is taken without a contest."""
        return self.tries == 0 or (self.tries is None and self.selector == TALK)

    @property
    def class_floor(self) -> int:
        """The cases that each class keeps: enough to win a vote."""
        return self.k // 2 + 1 if self.guards else 0

    def check_against(self, cases: CaseBase) -> None:
        """Refuse cases that cannot be maintained, or not in this way."""
        check_usable(cases)
        if self.balanced and cases.task == REGRESSION:
            raise InputError("Balanced accuracy is for classes. Leave it out for regression.")

    def share_to_keep(self, cases: CaseBase) -> float | None:
        """Return ``keep`` as a share of the labelled cases."""
        if self.keep is None:
            return None
        # A count is of the output, which the unlabelled cases are in too.
        unlabelled = len(cases.unlabelled)
        size = count_of(self.keep, len(cases) + unlabelled) - unlabelled
        return max(size, 1) / len(cases)
