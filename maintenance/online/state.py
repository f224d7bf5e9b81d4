"""All that a maintainer knows between two batches. A state does not change once it is made."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, whole_number
from cbr.evaluation.routing import ChosenThreshold, threshold_for
from cbr.evaluation.scoring import ErrorCosts
from cbr.reasoners.classifier import KNN
from cbr.reasoners.kinds import as_reasoner
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import MAJORITY, USUAL_K, Reasoner
from cbr.reasoners.saved import SavedReasoner
from cbr.reasoners.thresholds import Threshold
from maintenance.online.memory import Memory
from maintenance.online.monitor import Monitor
from maintenance.online.policies import PolicySet
from maintenance.online.prequential import PrequentialScores
from maintenance.online.scaling import Scaling
from maintenance.online.shares import Tally

MOST_KEPT, MOST_REMEMBERED, MOST_VOTERS = 50_000, 200_000, 100
_LEAST_MEMORY_FOR_EACH_KEPT = 4  # Every policy's members are remembered.
# In a memory of at least so many cases, small batches may wait to be learned together. The other
# two are shares of the memory.
_LEAST_TO_WAIT, _SMALL, _MOST_WAITING = 2000, 0.05, 0.3
# By default the memory holds ten times the kept cases, or ten batches, within these bounds.
_USUAL_MULTIPLE, _LEAST_USUAL_MEMORY, _MOST_MEMORY_FOR_BATCHES = 10, 5000, 50_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the user asked for, as ``Maintainer`` describes it. The names are keys of the file."""

    keep: int | None = None
    k: int = USUAL_K
    vote: str = MAJORITY
    reasoner: str | None = None
    threshold: float | str | None = None
    out_of_scope: Hashable = None
    max_error: float | None = None
    max_loss: float | None = None
    aggressive: bool = False
    balanced: bool = False
    class_weight: Mapping[Any, float] | None = None
    editors: list[str] | str | None = None
    memory: int | None = None
    guards: bool = True
    random_state: int = 0

    def __post_init__(self) -> None:
        keep = 1 if self.keep is None else self.keep
        for name, value, most in (("keep", keep, MOST_KEPT), ("k", self.k, MOST_VOTERS)):
            if whole_number(name, value) > most:
                raise InputError(f"{name} is {value:,}, and the limit for updates is {most:,}.")
        if not isinstance(self.reasoner, str | None):
            raise InputError("Updates serve the reasoner 'plain' or 'saved', and no estimator.")
        least = _LEAST_MEMORY_FOR_EACH_KEPT * keep
        memory = least if self.memory is None else whole_number("memory", self.memory)
        if not least <= memory <= MOST_REMEMBERED:
            raise InputError(
                f"To keep {keep:,} cases, memory must be from {least:,} to "
                f"{MOST_REMEMBERED:,}, not {memory:,}."
            )

    @property
    def costs(self) -> ErrorCosts:
        """What an error costs, by the class that was missed."""
        return ErrorCosts(self.balanced, self.class_weight)

    @property
    def decline_rule(self) -> Threshold | None:
        """When the reasoner gives no answer; or None, if it always gives one."""
        return threshold_for(self.threshold, self.out_of_scope, self.max_error)

    @property
    def largest_size(self) -> int:
        """The most cases that the memory lets be kept."""
        return (self.memory or MOST_REMEMBERED) // _LEAST_MEMORY_FOR_EACH_KEPT


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What happened with one batch. For numeric targets, ``accuracy`` is R squared."""

    batch: int  # From 1.
    name: str | None
    cases: int
    unlabelled: int
    accuracy: float | None = None  # Of the cases that were served when it came.
    rmse: float | None = None
    guessing: float | None = (
        None  # The accuracy of always answering the largest class, or the mean.
    )
    policy: str
    kept: int
    remembered: int
    added: int
    retired: int
    measures: dict[str, float]
    shifts: list[str]
    falls: list[str] = field(default_factory=list)  # The scores that were then below their usual.
    notes: list[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class State:
    """The memory, each policy's kept set, and the history."""

    settings: Settings
    size: int  # The most cases to serve: ``keep``, or else what the objective last called for.
    chosen_threshold: float | None = None  # If the settings leave it to ``maintain``.
    scaling: Scaling
    memory: Memory
    sets: Mapping[str, PolicySet]
    prequential: PrequentialScores = field(default_factory=PrequentialScores)
    tally: Tally = field(default_factory=Tally)
    monitor: Monitor = field(default_factory=Monitor)
    history: tuple[Entry, ...] = ()
    seen: int  # How many cases ever arrived.
    learned: int = 0  # How many of them the policies have seen. The others are waiting.
    is_calm: bool = False  # Whether the last that they saw were more of the same.
    resize_at: int = 0  # When ``seen`` reaches this, a size that is free is chosen again.
    largest_batch: int
    searches: int = 0  # With the seed, it decides the next one's random numbers.
    files: Mapping[str, Any] | None = None  # What the command line knows of its files.
    last_run: Mapping[str, Any] | None = None  # And of its last run, if that was the last change.

    @property
    def policy(self) -> str:
        """The name of the policy that is served."""
        return self.prequential.served

    @property
    def kept(self) -> Mask:
        """Which rows of the memory are served."""
        return self.sets[self.policy].kept

    @property
    def members(self) -> Ints:
        """The rows that are served."""
        return np.flatnonzero(self.kept)

    @property
    def memory_limit(self) -> int:
        """How many cases may be remembered."""
        for_batches = min(_USUAL_MULTIPLE * self.largest_batch, _MOST_MEMORY_FOR_BATCHES)
        usual = max(_LEAST_USUAL_MEMORY, _USUAL_MULTIPLE * self.size, for_batches)
        return self.settings.memory or min(usual, MOST_REMEMBERED)

    def may_wait(self, arrivals: int) -> bool:
        """Say whether the cases that are not yet learned are too few and usual to be worth it."""
        size, waiting = len(self.memory), self.seen - self.learned
        are_few = size >= max(_LEAST_TO_WAIT, arrivals / _SMALL) and waiting < _MOST_WAITING * size
        return self.is_calm and are_few and self.seen < self.resize_at

    @cached_property
    def reasoner(self) -> Reasoner:
        """What the kept cases are chosen for."""
        usual = SavedReasoner if self.scaling.is_learned else PlainReasoner
        settings, rule = self.settings, self.settings.decline_rule
        if isinstance(rule, ChosenThreshold):
            value = self.chosen_threshold
            rule = rule.without_evidence() if value is None else replace(rule, value=value)
        reasoner = as_reasoner(settings.reasoner or usual.key, settings.k, settings.vote)
        return replace(reasoner, threshold=rule)

    @cached_property
    def cases(self) -> CaseBase:
        """The remembered cases, under the scaling if the reasoner is saved with it."""
        has_it = self.reasoner.needs_saving or self.scaling.is_learned
        return self.scaling.applied_to(self.memory.cases) if has_it else self.memory.cases

    @cached_property
    def estimator(self) -> KNN:
        """The reasoner, holding the served cases only."""
        members = self.members
        return self.reasoner.fitted(self.cases, members[np.argsort(self.memory.ranks[members])])

    def share_estimator_of(self, other: "State") -> None:
        """Spare this state the making of an estimator, since another serves the same cases."""
        vars(self)["estimator"] = other.estimator

    def history_table(self) -> pd.DataFrame:
        """Return the entries by batch, with a column for each measure."""
        table = pd.DataFrame(map(vars, self.history)).set_index("batch")
        measures = pd.DataFrame(table.pop("measures").tolist(), index=table.index)
        table = table.astype({"accuracy": float, "rmse": float, "guessing": float}).join(measures)
        return table.drop(columns="rmse") if self.cases.solutions.has_classes else table
