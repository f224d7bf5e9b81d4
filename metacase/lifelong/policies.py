"""The ways to choose a kept set. All are kept warm, and one is served."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from cbr.arrays import Mask, mask_of
from metacase.lifelong.memory import LEAST_STEP
from metacase.lifelong.search import KeptSet, Search, Situation

Reasons: TypeAlias = dict[
    str, Mask
]  # Which rows each reason may explain. The first that fits does.

_LEAST_TRUST = 0.01  # A case that is trusted less cannot be a member.
_LEAST_WEIGHT = 0.01  # A query that weighs less is passed over.
_MOST_ARRIVALS_TO_COUNT = 4000  # Towards the effort for one batch.
_MOST_EFFORT = 3
_OFFERS_FOR_A_PLACE_FILLED_BY_LOT = 2


class Policy(Protocol):
    """A way to choose a kept set."""

    def update(self, start: KeptSet, situation: Situation) -> tuple[KeptSet, Reasons]:
        """Return the set after a batch, and why cases came and went."""


@dataclass(frozen=True, kw_only=True)
class Swapping:
    """Improve the set in place, against the remembered cases.

    They are weighed by their age if there is a ``half_life``, in steps, and else by trust.
    """

    half_life: float | None = None
    offers: float  # How many cases are offered a place, for each that arrives in a small batch.

    def update(self, start: KeptSet, situation: Situation) -> tuple[KeptSet, Reasons]:
        memory = situation.memory
        if self.half_life is None:
            weights, eligible = situation.trust.copy(), situation.trust >= _LEAST_TRUST
        else:
            weights, eligible = 0.5 ** (memory.ages() / self.half_life), np.ones(len(memory), bool)
        weights[weights < _LEAST_WEIGHT] = 0
        search = Search(start, situation, weights)
        search.retire(~eligible & ~memory.pinned)
        over_the_size = search.shrink()
        required = mask_of(situation.required(search.kept), len(memory))
        filled = search.fill(eligible)
        # Large batches come seldom, and can afford more for each case.
        effort = self.offers * float(np.clip(situation.news / LEAST_STEP, 1, _MOST_EFFORT))
        offers = effort * min(situation.news, _MOST_ARRIVALS_TO_COUNT)
        search.improve(eligible, round(offers) + _OFFERS_FOR_A_PLACE_FILLED_BY_LOT * filled.sum())
        return KeptSet(search.kept, search.lists), {
            "its class had too few": required,
            "there was room": filled,
            "it gets more cases right": search.kept,
            "the newest cases contradict its batch": ~eligible,
            "there is no longer room": over_the_size,
            "a more useful case took its place": ~search.kept,
        }


@dataclass(frozen=True)
class Window:
    """Keep the newest cases: ``size`` of them if there is room, or else as many as fit."""

    size: int | None = None

    def update(self, start: KeptSet, situation: Situation) -> tuple[KeptSet, Reasons]:
        total = len(situation.memory)
        newest = np.arange(max(total - min(self.size or total, situation.keep), 0), total)
        kept = mask_of(newest, total)
        required = situation.required(kept)
        kept[required] = True
        if (excess := np.count_nonzero(kept) - situation.keep) > 0:
            kept[situation.dispensable(newest, kept)[:excess]] = False
        return KeptSet(kept), {
            "its class had too few": mask_of(required, total),
            "it is among the newest": kept,
            "it is no longer among the newest": ~kept,
        }


STEADY = "steady"  # Served until another does clearly better.
POLICIES: dict[str, Policy] = {
    STEADY: Swapping(offers=1),
    "recent": Swapping(half_life=2, offers=0.6),
    "newest": Window(),
    "newest 100": Window(100),
    "newest 50": Window(50),
    "newest 25": Window(25),
}
