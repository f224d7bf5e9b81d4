"""The ways to choose a kept set. All are kept warm, and one is served."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self, TypeAlias

import numpy as np

from cbr.arrays import Floats, Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from maintenance.context import Context
from maintenance.editors.shares import shortfall
from maintenance.online.memory import Memory
from maintenance.online.trust import trust_in
from maintenance.search.distances import Distances
from maintenance.search.swap_search import SwapSearch, narrowed
from maintenance.search.swaps import Lists

# Which rows each reason may explain. The first that fits does.
Reasons: TypeAlias = dict[str, Mask]

# These were set on half of the families of the classification sets, and on half of the streams.
_LEAST_TRUST = 0.01  # A case that is trusted less cannot be a member.
_LEAST_WEIGHT = 0.04  # A query that weighs less is passed over.
_OFFERS_IN_A_ROUND = 100
_MOST_NEWS = 4000  # Towards the effort for one batch.
_OFFERS_FOR_A_PLACE_FILLED_AT_RANDOM = 2
# A round may be the last if no more places change hands in it than this share of the places, this
# share of the remembered cases (which a round has to visit), and this share of its offers.
_FEW_OF_PLACES, _FEW_OF_CASES, _FEW_OF_OFFERS = 0.025, 0.0025, 0.12
_SOLVED_CHANCE = 0.3  # Of being offered a place, for a solved case against one that is not.
_FAVOUR_TO_NEW = 0.5  # The chances of all the new cases together, against those of all cases.
_LAST_RESORT = 1e-9  # The chance of a case that should fill a place only if no other can.
_MOST_CLASS_WEIGHT = 10
_DAMPING = 0.25  # One round moves the answers only part of the way, so the weights must not race.


@dataclass(frozen=True, eq=False)
class PolicySet:
    """Some rows of the memory, and what a search needs to go on from them."""

    kept: Mask
    lists: Lists | None = None
    class_weights: Mapping[str, float] = field(default_factory=dict)  # By label; 1 if absent.

    def with_room_for(self, arrivals: int) -> Self:
        """Return the set in a memory that has grown. The new rows have no lists yet."""
        return replace(self, kept=np.append(self.kept, np.zeros(arrivals, dtype=bool)))

    def take(self, lasting: Mask) -> Self:
        """Return the set as it is once only these rows are remembered."""
        lists = self.lists and narrowed(self.lists, lasting)
        return replace(self, kept=self.kept[lasting], lists=lists)

    def weights_of(self, cases: CaseBase) -> Floats:
        """Return the weight of each of the cases' classes."""
        return np.array([self.class_weights.get(str(label), 1.0) for label in cases.classes])


@dataclass(frozen=True, eq=False, kw_only=True)
class Situation:
    """What a policy has to go by, once a batch has joined the memory."""

    memory: Memory
    distances: Distances  # Among the memory's rows.
    context: Context
    costs: Floats  # Of an error on each case, where 1 is the mean.
    barred: Mask  # From being offered a place.
    size: int
    answers_per_case: Floats | None  # The least that each class should get; None to let it be.
    arrivals: int  # So many of the last rows are new.
    news: int  # How many cases are new or changed, which decides the effort.
    random: np.random.Generator

    @cached_property
    def newest_first(self) -> Ints:
        """The rows. Those of one moment count as coming in their order."""
        return np.argsort(self.memory.ticks, kind="stable")[::-1]

    @cached_property
    def trust(self) -> Floats:
        """How far each case's batch is still to be believed."""
        return trust_in(self.memory, self.distances)

    def required(self, kept: Mask) -> Mask:
        """Return what the guards add to a kept set: pinned cases, and a short class's newest."""
        return self.context.guards.restore(self.memory.cases, kept, self.newest_first) & ~kept

    def draw(self, chances: Floats, count: int) -> Ints:
        """Draw rows without replacement (Efraimidis and Spirakis 2006)."""
        rows = np.flatnonzero(chances > 0)
        keys = self.random.exponential(size=len(rows)) / chances[rows]
        drawn = np.argpartition(keys, count)[:count] if count < len(rows) else np.arange(len(rows))
        return rows[drawn[np.argsort(keys[drawn])]]


class Policy(Protocol):
    """A way to choose a kept set."""

    def update(self, start: PolicySet, situation: Situation) -> tuple[PolicySet, Reasons]:
        """Return the set after a batch, and why cases came and went."""


@dataclass(frozen=True, kw_only=True)
class Swapping:
    """Improve the set in place, against the remembered cases.

    They are weighed by trust, and by their age too if there is a ``half_life``, in steps. A class
    that is answered too seldom weighs more until it is not.
    """

    half_life: float | None = None
    offers: tuple[float, float]  # The least and the most for each new case.

    def update(self, start: PolicySet, situation: Situation) -> tuple[PolicySet, Reasons]:
        memory, cases = situation.memory, situation.memory.cases
        relevance, is_distrusted = situation.trust, situation.trust < _LEAST_TRUST
        if self.half_life is not None:
            relevance = relevance * 0.5 ** (memory.ages / self.half_life)
        relevance = np.where(relevance < _LEAST_WEIGHT, 0, relevance)
        class_weights = start.weights_of(cases)
        weights = _weights(situation, relevance, class_weights)
        context = replace(situation.context, start=start.kept, importance=weights)
        search = SwapSearch(cases, situation.distances, context, start.lists)

        search.retire(is_distrusted & ~memory.pinned)
        required = situation.required(search.kept)
        search.add(np.flatnonzero(required))
        over_the_size = search.shrink(situation.size)
        room = situation.size - int(np.count_nonzero(search.kept))
        chances = weights * ~search.kept * np.where(situation.barred, _LAST_RESORT, 1)
        filling = situation.draw(chances, room)
        search.add(filling)
        class_weights = self._improve(search, situation, relevance, class_weights, len(filling))

        by_label = dict(zip(map(str, cases.classes), class_weights.tolist(), strict=True))
        return PolicySet(search.kept, search.lists, by_label), {
            "its class had too few": required,
            "there was room": mask_of(filling, len(memory)),
            "it gets more cases right": search.kept,
            "the newest cases contradict its batch": is_distrusted,
            "there is no longer room": over_the_size,
            "a more useful case took its place": ~search.kept,
        }

    def _improve(
        self,
        search: SwapSearch,
        situation: Situation,
        relevance: Floats,
        class_weights: Floats,
        filled: int,
    ) -> Floats:
        """Offer places, most to new or wrongly answered cases, and return the new class weights."""
        cases, arrivals = situation.memory.cases, situation.arrivals
        news, extra = min(situation.news, _MOST_NEWS), _OFFERS_FOR_A_PLACE_FILLED_AT_RANDOM * filled
        least, most = (round(each * news) + extra for each in self.offers)
        few = min(
            _FEW_OF_PLACES * situation.size,
            _FEW_OF_CASES * len(cases),
            _FEW_OF_OFFERS * _OFFERS_IN_A_ROUND,
        )
        favour = np.ones(len(cases))
        favour[len(cases) - arrivals :] = max(_FAVOUR_TO_NEW * len(cases) / max(arrivals, 1), 1)
        for done in range(0, most, _OFFERS_IN_A_ROUND):
            if situation.answers_per_case is not None:
                true = np.bincount(cases.codes, relevance)
                given = np.bincount(search.winners(), relevance, len(true)).astype(np.float64)
                factors = shortfall(situation.answers_per_case * true, given) ** _DAMPING
                class_weights = (class_weights * factors).clip(1, _MOST_CLASS_WEIGHT)
            search.reweigh(weights := _weights(situation, relevance, class_weights))
            ledger = search.appraise()
            usual = 0.0
            if cases.solutions.is_averaged:
                usual = np.average(ledger.scores, weights=weights)
            chances = weights * favour * np.where(ledger.scores < usual, 1, _SOLVED_CHANCE)
            offered = situation.draw(
                chances * ~(search.kept | situation.barred), min(most - done, _OFFERS_IN_A_ROUND)
            )
            favour[offered] = 1
            if search.offer(offered, ledger) <= few and done + _OFFERS_IN_A_ROUND >= least:
                break
        return class_weights


def _weights(situation: Situation, relevance: Floats, class_weights: Floats) -> Floats:
    """Return each case's weight, in units of one fully relevant case of average cost."""
    costs = class_weights[situation.memory.cases.codes] * situation.costs
    return relevance * costs * relevance.sum() / (relevance @ costs)


@dataclass(frozen=True)
class Window:
    """Keep the newest cases: ``size`` of them if there is room, or else as many as fit."""

    size: int | None = None

    def update(self, start: PolicySet, situation: Situation) -> tuple[PolicySet, Reasons]:
        cases = situation.memory.cases
        kept = mask_of(
            situation.newest_first[: min(self.size or len(cases), situation.size)], len(cases)
        )
        required = situation.required(kept)
        kept |= required
        if (excess := np.count_nonzero(kept) - situation.size) > 0:
            oldest_first = situation.newest_first[kept[situation.newest_first]][::-1]
            kept[situation.context.guards.dispensable(cases, oldest_first)[:excess]] = False
        return PolicySet(kept), {
            "its class had too few": required,
            "it is among the newest": kept,
            "it is no longer among the newest": ~kept,
        }


# The names are keys of stored files. A policy that a file lacks starts from the served cases.
STEADY = "steady"  # Served until another does clearly better.
POLICIES: dict[str, Policy] = {
    STEADY: Swapping(offers=(0.4, 12)),
    "recent": Swapping(half_life=2, offers=(0.5, 0.5)),
    "newest": Window(),
    "newest 100": Window(100),
    "newest 50": Window(50),
    "newest 25": Window(25),
}
