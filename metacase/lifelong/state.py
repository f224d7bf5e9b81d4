"""All that a maintainer knows between two batches. A state does not change once it is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, unknown, whole_number
from cbr.reasoners.classifier import KNN, reasoner_for
from cbr.reasoners.reasoning import MAJORITY, VOTES, vote_weights
from cbr.search import lists
from cbr.search.space import Space
from metacase.lifelong.coding import Coding
from metacase.lifelong.memory import Memory
from metacase.lifelong.monitor import Monitor
from metacase.lifelong.policies import POLICIES
from metacase.lifelong.scaling import Scaling
from metacase.lifelong.search import KeptSet, nearest_members
from metacase.lifelong.standings import Standings

MOST_KEPT, MOST_REMEMBERED, MOST_VOTERS = 20_000, 200_000, 100
_FEW_DISTANCES = 2**18  # Up to so many, working out all is quicker than making an index.
_LEAST_MEMORY_FOR_EACH_KEPT = 4  # Every policy's members are remembered.
# By default the memory holds ten times the kept cases, or ten batches, within these bounds.
_USUAL_MULTIPLE, _LEAST_USUAL_MEMORY, _MOST_MEMORY_FOR_BATCHES = 10, 5000, 50_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the user asked for. Any of it may change from one batch to the next."""

    keep: int
    memory: int | None = None
    k: int = 3
    vote: str = MAJORITY
    guards: bool = True
    random_state: int = 0

    def __post_init__(self) -> None:
        for name, value, most in (("keep", self.keep, MOST_KEPT), ("k", self.k, MOST_VOTERS)):
            if whole_number(name, value) > most:
                raise InputError(f"{name} is {value:,}, and the limit for updates is {most:,}.")
        whole_number("random_state", self.random_state, 0)
        if self.vote not in VOTES:
            raise unknown("vote", self.vote, VOTES)
        least = _LEAST_MEMORY_FOR_EACH_KEPT * self.keep
        memory = least if self.memory is None else whole_number("memory", self.memory)
        if not least <= memory <= MOST_REMEMBERED:
            raise InputError(
                f"To keep {self.keep:,} cases, memory must be from {least:,} to "
                f"{MOST_REMEMBERED:,}, not {memory:,}."
            )

    def memory_limit(self, largest_batch: int) -> int:
        """Return how many cases may be remembered."""
        for_batches = min(_USUAL_MULTIPLE * largest_batch, _MOST_MEMORY_FOR_BATCHES)
        return self.memory or max(_LEAST_USUAL_MEMORY, _USUAL_MULTIPLE * self.keep, for_batches)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What happened with one batch. For numeric targets, ``accuracy`` is R squared."""

    batch: int  # From 1.
    name: str | None
    cases: int
    unlabelled: int
    accuracy: float | None  # Of the cases that were served when it came.
    rmse: float | None
    policy: str
    kept: int
    remembered: int
    added: int
    retired: int
    measures: dict[str, float]
    shifts: list[str]
    notes: list[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class State:
    """The memory, each policy's kept set, and the history."""

    settings: Settings
    coding: Coding
    scaling: Scaling
    memory: Memory
    sets: Mapping[str, KeptSet]
    standings: Standings
    monitor: Monitor = field(default_factory=Monitor)
    history: tuple[Entry, ...] = ()
    seen: int = 0  # How many cases ever arrived.
    largest_batch: int = 0
    searches: int = 0  # With the seed, it decides the next one's lots.
    files: Mapping[str, Any] | None = None  # What the command line knows of its files.

    @property
    def policy(self) -> str:
        """The name of the policy that is served."""
        return list(POLICIES)[self.standings.served]

    @property
    def kept(self) -> Mask:
        """Which rows of the memory are served."""
        return self.sets[self.policy].kept

    @cached_property
    def served(self) -> Memory:
        """The cases that are served."""
        return self.memory.take(np.flatnonzero(self.kept))

    def space(self) -> Space:
        """Return the space of the memory's rows."""
        return self.scaling.metric.space(self.memory.values)

    def kept_cases(self) -> CaseBase:
        """Return the served cases under the frozen metric, with no category of any other case."""
        coding, values = self.coding.pruned(self.served.values, self.scaling.learned_categories)
        return self.scaling.applied_to(coding.case_base(self.served.with_columns(values=values)))

    def reasoner(self) -> KNN:
        """Return an estimator that holds the served cases only."""
        return reasoner_for(self.kept_cases(), self.settings.k, self.settings.vote)

    def history_table(self) -> pd.DataFrame:
        """Return the entries by batch, with a column for each measure."""
        table = pd.DataFrame(map(vars, self.history)).set_index("batch")
        measures = pd.DataFrame(table.pop("measures").tolist(), index=table.index)
        table = table.astype({"accuracy": float, "rmse": float}).join(measures)
        return table if self.coding.numeric else table.drop(columns="rmse")

    def answers(self, values: Floats) -> Floats:
        """Return the targets that the served cases predict for some attribute values."""
        metric, served, k = self.scaling.metric, self.served, self.settings.k
        if len(values) * len(served) > _FEW_DISTANCES:
            points = metric.encode(values), metric.encode(served.values)
            return self.votes(*metric.nearest_points(*points, min(k, len(served))), served.targets)
        space, members = metric.space(np.vstack([served.values, values])), np.arange(len(served))
        distances = space.distances(members, np.arange(len(served), len(space)))
        return self.votes(*nearest_members(distances, members, k), served.targets)

    def votes(self, near: Ints, lengths: Floats, targets: Floats) -> Floats:
        """Return what some lists of neighbours predict."""
        weights = vote_weights(self.settings.vote, self.scaling, lengths)
        if self.coding.numeric:
            return lists.average(near, targets, weights)
        return lists.vote(near, targets.astype(np.int64), weights).astype(np.float64)

    def losses(self, answers: Floats, truth: Floats) -> Floats:
        """Return 1 for each wrong class, or each squared error."""
        if self.coding.numeric:
            return np.square(answers - truth)
        return (answers != truth).astype(np.float64)
