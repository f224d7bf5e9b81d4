"""What the user asked for, checked once."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

from cbr.cases.casebase import CaseBase
from cbr.checks.copies import check_within, default_within
from cbr.errors import InputError, one_or_many, unknown, whole_number
from cbr.evaluation.routing import threshold_for
from cbr.evaluation.scoring import ErrorCosts
from cbr.limits import check_neighbours
from cbr.reasoners.kinds import ReasonerLike, as_reasoner
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import MAJORITY, USUAL_K
from cbr.reasoners.saved import SavedReasoner
from cbr.reasoners.thresholds import Threshold
from cbr.runtime.storage import FilePath
from cbr.solutions import EVERY_TASK
from maintenance.composition import EditorLike, spec_of
from maintenance.sizes import Size, count_of
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import NO_EDITING, Candidate
from metacase.objectives import Objective, objective_for

OUTCOMES, TALK = SELECTORS = ("outcomes", "talk")
# The options that rest on a meta-case base, or on learning from classes or numbers.
_NEED_A_PAST = ("tune", "tries", "selector", "plan", "meta", "retain", "time_limit")

Editors: TypeAlias = EditorLike | Iterable[EditorLike] | None
Source: TypeAlias = FilePath | MetaCaseBase
Meta: TypeAlias = Source | list[Source] | tuple[Source, ...] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of ``maintain``, which says what each means."""

    editors: Editors = None
    max_loss: float | None = None
    keep: Size | None = None
    within: float | None = None
    k: int | None = None
    random_state: int = 0
    aggressive: bool = False
    reasoner: ReasonerLike | None = None
    vote: str = MAJORITY
    threshold: float | str | None = None
    out_of_scope: Hashable = None
    max_error: float | None = None
    tune: bool = False
    test: CaseBase | None = None
    balanced: bool = False
    class_weight: Mapping[Any, float] | None = None
    guards: bool = True
    pin: object = None
    tries: int | None = None
    selector: str = OUTCOMES
    plan: bool = False
    meta: Meta = None
    retain: FilePath | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if self.k is not None:
            whole_number("k", self.k)
        if isinstance(self.editors, Iterable) and not isinstance(self.editors, str | list):
            object.__setattr__(self, "editors", list(self.editors))  # It may be read only once.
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
        self._check_reasoner()
        _ = self.objective  # Refuses options that do not go together.

    @cached_property
    def objective(self) -> Objective:
        """What makes one edit better than another."""
        return objective_for(
            costs=ErrorCosts(self.balanced, self.class_weight, self.decline_rule),
            max_loss=self.max_loss,
            keep=self.keep,
            aggressive=self.aggressive or (self.selector == TALK and self.max_loss is None),
            only_tunes=self.only_tunes,
            must_edit=self.editors is not None or self.plan,
        )

    @cached_property
    def only_tunes(self) -> bool:
        """Whether the similarity is to be tuned, and no case deleted."""
        named = one_or_many(self.editors)
        return self.tune and None not in named and set(map(spec_of, named)) == {NO_EDITING}

    @cached_property
    def baseline(self) -> Candidate:
        """The user's own reasoner with every case, against which a loss is measured."""
        usual = SavedReasoner if self.tune else PlainReasoner
        given = usual.key if self.reasoner is None else self.reasoner
        reasoner = as_reasoner(given, self.k or USUAL_K, self.vote)
        return Candidate(editor=NO_EDITING, reasoner=replace(reasoner, threshold=self.decline_rule))

    @cached_property
    def decline_rule(self) -> Threshold | None:
        """When the reasoner gives no answer; or None, if it always gives one."""
        return threshold_for(self.threshold, self.out_of_scope, self.max_error)

    @property
    def chooses_threshold(self) -> bool:
        """Whether each candidate's threshold comes from its trials."""
        return self.decline_rule is not None and not self.decline_rule.is_given

    @property
    def protects(self) -> bool:
        """Whether conflicts and rare solutions stay. A size or an aggressive run outranks them."""
        return self.guards and self.keep is None and self.objective.avoids_harm

    @property
    def trusts_retrieval(self) -> bool:
        """Whether the best-ranked candidate is taken without a contest."""
        return self.tries == 0 or (self.tries is None and self.selector == TALK)

    def check_against(self, cases: CaseBase) -> None:
        """Refuse cases that cannot be maintained, or not in this way."""
        check_usable(cases, tasks=EVERY_TASK)
        self._check_task(cases)
        check_neighbours(len(cases), min(self.baseline.k, len(cases)))
        self.objective.costs.check(cases)
        self.baseline.reasoner.check(cases)
        self._check_strays(cases)

    def suited_to(self, cases: CaseBase) -> "Options":
        """Return the options with the defaults that these cases have, or refuse them."""
        self.check_against(cases)
        if cases.solutions.are_present:
            return self
        if self.within is None and self._says_how_small:
            return replace(self, k=self.k or 1)
        within = default_within(cases) if self.within is None else check_within(self.within)
        return replace(self, k=self.k or 1, editors=f"cover(within={within!r})")

    @property
    def _says_how_small(self) -> bool:
        given = (self.keep, self.max_loss, self.editors)
        return self.aggressive or any(each is not None for each in given)

    def _check_task(self, cases: CaseBase) -> None:
        if self.within is not None and cases.solutions.are_present:
            raise InputError("within is for cases with no solutions. Give --no-target, or no y.")
        if self.within is not None and self._says_how_small:
            raise InputError("within settles what is kept. Give no size, loss or editor with it.")
        asked = [name for name in _NEED_A_PAST if getattr(self, name) != getattr(Options, name)]
        asked += [] if self.baseline.reasoner.is_knn else ["an estimator"]
        if asked and not cases.solutions.are_scalar:
            raise InputError(
                f"Leave out {asked[0]}. It is only for classes and numbers, and "
                f"{cases.solutions.limitation}."
            )

    def share_to_keep(self, cases: CaseBase) -> float | None:
        """Return ``keep`` as a share of the labelled cases."""
        if self.keep is None:
            return None
        # A count is of the output, which the unlabelled cases are in too.
        unlabelled = len(cases.unlabelled)
        size = count_of(self.keep, len(cases) + unlabelled) - unlabelled
        return max(size, 1) / len(cases)

    def _check_strays(self, cases: CaseBase) -> None:
        if self.out_of_scope is None or self.decline_rule is None:
            return
        sources = [cases, self.test] if isinstance(self.test, CaseBase) else [cases]
        if not any(self.decline_rule.are_strays(each.classes).any() for each in sources):
            raise unknown("class", self.out_of_scope, cases.classes)

    def _check_reasoner(self) -> None:
        if self.decline_rule is not None and self.retain is not None:
            raise InputError("A meta-case base holds no outcomes for thresholds. Leave out retain.")
        if not self.baseline.reasoner.needs_saving and self.tune:
            raise InputError(
                "Only the saved reasoner can carry a tuned similarity. Name no reasoner with tune."
            )
        if self.tune and self.selector == TALK:
            raise InputError("The talk's selector chooses only editors. Leave it out with tune.")
