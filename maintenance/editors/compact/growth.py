"""Kept sets of every size, each grown from a smaller one: the frontier of ``compact``."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.evaluation import scoring
from maintenance.editors.compact.search import KeptSet, Search
from maintenance.guards import most_typical_first

_GROWTH, _GROWTH_WHEN_LARGE, _SHRINKAGE = 1.3, 1.7, 1.25
# The search's own accuracy is optimistic by about this many points for each point that it keeps.
_OPTIMISM = 0.6
# The points of accuracy that a larger set might still gain.
_HEADROOM, _HEADROOM_WHEN_LARGE = 6, 0.5
_LEAST_SHARE_WHEN_LARGE = 1 / 200
# With so many cases, a fall in merit is seldom chance, and climbing on would take most of the time.
_LEAST_FOR_A_SHORT_CLIMB = 20_000
_REACH = 1.25  # A step may be so much longer than usual, to land on a size that is wanted.
_CORRECTIONS, _DAMPING = 4, 0.6  # Each is so much of the one before, or they would overshoot.
_SHORTFALL = 5  # The points by which a small set may well stay below all the cases.
_DESCENTS, _MEMBERS_IN_DESCENTS = 4, 200  # A large set gets fewer.
_RANDOM_SHARE = 0.6  # Of the empty places in a larger set, the share that chance fills.
# The chance of being drawn, for a case that looks like noise, and for one that is already solved.
_NOISE_CHANCE, _SOLVED_CHANCE = 0.02, 0.2
_SAMPLE = 2500  # So many cases show how accurate the whole case base is.


class Frontier:
    """Sets are computed when first needed, and none depends on what was asked for before."""

    def __init__(self, search: Search, seed: int, population: int, wanted: Sequence[int]) -> None:
        """``population`` counts the cases that those searched are, or are a sample of.

        If many sizes will be ``wanted``, the set grows through those.
        """
        self._search, self._seed, self._population = search, seed, population
        self._wanted = wanted
        self._cases = cases = search.cases
        self._guards, self._k = search.guards, search.reasoner.k
        required = np.flatnonzero(self._guards.restore(cases, np.zeros(len(cases), dtype=bool)))
        self._seeds = np.append(required, _first_members(cases, self._k, required))
        self._least = len(required)
        self._grown_sets: list[KeptSet] = []

    def sizes(self) -> Iterator[int]:
        """Yield the sizes through which the set grows, up to all the cases."""
        size, total = max(self._k, self._least), len(self._cases)
        growth = _GROWTH if self._search.is_small else _GROWTH_WHEN_LARGE
        while size < total:
            yield size
            within_reach = [each for each in self._wanted if size < each <= _REACH * growth * size]
            size = min(within_reach, default=max(size + 1, int(size * growth)))
        yield total

    def of_size(self, size: int) -> KeptSet:
        """Return a good set of just this size, or of the least that the guards allow."""
        size = max(size, self._least)
        steps = [at for at, each in enumerate(self.sizes()) if each <= size]
        start = self._after(steps[-1]) if steps else None
        return start if start is not None and len(start) == size else self._grown(start, size)

    def best_of_size(self, size: int) -> KeptSet:
        """As ``of_size``, with the effort of ``best``."""
        best = self.of_size(size)
        descents = np.clip(_MEMBERS_IN_DESCENTS // len(best), 1, _DESCENTS)
        for descent in range(descents if self._search.is_small else 0):
            again = self._descent(best, len(best), descent)
            best = max([best, *again], key=lambda each: (len(each) == len(best), each.accuracy))
        return best

    def best(self) -> KeptSet:
        """Return the set with the best harmonic mean.

        Climb past it and, in a small case base, come down through it a few times: shedding the
        weakest members finds sets that adding the strongest does not.
        """
        best = max(self._climb(), key=self._merit)
        for descent in range(_DESCENTS if self._search.is_small else 0):
            lowest = len(best) * 3 // 4 if descent else len(best) // 3
            best = max([best, *self._descent(best, lowest, descent)], key=self._merit)
        return best

    def warm_start(self, start: Mask, size: int | None) -> KeptSet:
        """Improve a set that was found among fewer cases, and grow it to a size if one is given."""
        members = np.flatnonzero(self._guards.restore(self._cases, start))
        kept, random = self._search.kept_set(members), np.random.default_rng([self._seed, 0])
        size = max(size or len(kept), self._least)
        if len(kept) > size:
            kept = self._shrunk(kept, size)
        kept = self._search.reweighed(kept)
        improved = self._search.improved(kept, size, random)
        kept = improved if len(kept) < size or improved.accuracy >= kept.accuracy else kept
        return self._balanced(kept, random)

    def _balanced(self, kept: KeptSet, random: np.random.Generator) -> KeptSet:
        """Correct the classes' shares of the answers, which one step can swing far."""
        search = self._search
        tried = [(search.imbalance(kept), kept)]
        while tried[-1][0] > 0 and len(tried) <= _CORRECTIONS:
            damped = search.reweighed(kept, _DAMPING ** len(tried))
            kept = search.improved(damped, len(kept), random)
            tried.append((search.imbalance(kept), kept))
        return min(tried, key=lambda each: each[0])[1]

    def _after(self, steps: int) -> KeptSet:
        """Return the set after some steps of growth."""
        for at, size in zip(range(steps + 1), self.sizes(), strict=False):
            if at == len(self._grown_sets):
                self._grown_sets.append(self._grown(self._grown_sets[-1] if at else None, size))
        return self._grown_sets[steps]

    def _climb(self) -> Iterator[KeptSet]:
        """Yield ever larger sets, while a larger one could still be better."""
        small, total, most = self._search.is_small, len(self._cases), -1.0
        headroom = _HEADROOM if small else _HEADROOM_WHEN_LARGE
        least = max(len(self._seeds), 0 if small else _LEAST_SHARE_WHEN_LARGE * self._population)
        for steps in count():
            yield (kept := self._after(steps))
            most = max(most, self._merit(kept))
            ceiling = min(100, max(kept.accuracy + headroom, self._in_reach))
            ceiling -= self._optimism(kept) if total >= _LEAST_FOR_A_SHORT_CLIMB else 0
            hope = scoring.harmonic_mean(self._deleted(kept), max(ceiling, 0.1))
            if (hope < most and len(kept) > least) or 2 * len(kept) > total:
                return

    def _descent(self, start: KeptSet, lowest: int, number: int) -> Iterator[KeptSet]:
        """Grow a set by half, and yield ever smaller ones down to the ``lowest`` size."""
        random = np.random.default_rng([self._seed, 0, number])
        size, lowest = (
            min(len(self._cases), len(start) * 3 // 2 + 2),
            max(self._k, self._least, lowest),
        )
        kept = self._search.improved(start, size, random)
        while len(kept) > lowest:
            size = max(lowest, min(len(kept) - 1, int(len(kept) / _SHRINKAGE)))
            yield (kept := self._search.improved(self._shrunk(kept, size), size, random))

    @cached_property
    def _in_reach(self) -> float:
        """Return an accuracy that is worth climbing for, however long the sets stay flat."""
        if self._cases.solutions.is_averaged:
            return 0.0
        sample = np.random.default_rng(self._seed).permutation(len(self._cases))[:_SAMPLE]
        weights = self._search.weights[sample]
        return 100 - 100 * weights @ self._unedited_losses(sample) / weights.sum() - _SHORTFALL

    def _unedited_losses(self, queries: Ints) -> Floats:
        """Return the losses of some cases when all the others answer them."""
        cases, known = self._cases, self._known_losses
        if len(new := queries[np.isnan(known[queries])]):
            indices, _ = self._search.whole.exactly_nearest(new, np.arange(len(cases)), self._k)
            known[new] = cases.predictions(indices) != cases.targets[new]
        return known[queries]

    @cached_property
    def _known_losses(self) -> Floats:
        return np.full(len(self._cases), np.nan)

    def _merit(self, kept: KeptSet) -> float:
        accuracy = max(kept.accuracy - self._optimism(kept), 0.1)
        return scoring.harmonic_mean(self._deleted(kept), accuracy)

    def _optimism(self, kept: KeptSet) -> float:
        return _OPTIMISM * 100 * len(kept) / len(self._cases)

    def _deleted(self, kept: KeptSet) -> float:
        return 100 - 100 * len(kept) / self._population

    def _grown(self, start: KeptSet | None, size: int) -> KeptSet:
        search = self._search
        if size == len(self._cases):
            return search.kept_set(np.arange(size))
        if start is None or len(start) < len(self._seeds):
            start = search.kept_set(self._seeds[:size])
        random = np.random.default_rng([self._seed, size])
        is_settled = not self._cases.solutions.is_averaged and len(start) >= 2 * len(self._seeds)
        # In a large case base, reseeding is worth its cost only while the set lags.
        start = search.reweighed(start)
        if is_settled and (search.is_small or start.accuracy < self._in_reach):
            start = self._reseeded(start, size, random)
        kept = search.improved(start, size, random)
        is_only_a_step = bool(self._wanted) and size not in self._wanted
        return kept if is_only_a_step else self._balanced(kept, random)

    def _reseeded(self, kept: KeptSet, size: int, random: np.random.Generator) -> KeptSet:
        """Drop idle members, and draw most new ones at random among the cases still wrong.

        One case alone cannot turn a vote of several, so adding only the best case at each step
        never enters a region that the set has lost.
        """
        weakest_first = kept.members[np.argsort(kept.worth, kind="stable")]
        spare = self._guards.dispensable(self._cases, weakest_first)
        members = np.setdiff1d(kept.members, np.intersect1d(spare, kept.members[kept.worth <= 0]))
        wanted = int(_RANDOM_SHARE * (size - len(members)))
        chances = (kept.losses + _SOLVED_CHANCE) * kept.weights
        draws = random.exponential(size=len(self._cases)) / chances
        draws[members] = np.inf
        likely = np.argsort(draws)[: max(_SAMPLE, 4 * wanted)]  # Only these are checked for noise.
        draws = draws[likely] / (1 - self._unedited_losses(likely) + _NOISE_CHANCE)
        return kept.with_members(np.append(members, likely[np.argsort(draws)[:wanted]]))

    def _shrunk(self, kept: KeptSet, size: int) -> KeptSet:
        """Drop the members whose absence costs least, half of the excess at a time."""
        while len(kept) > size:
            weakest_first = kept.members[np.argsort(kept.worth, kind="stable")]
            going = self._guards.dispensable(self._cases, weakest_first)
            going = going[: (len(kept) - size + 1) // 2]
            kept = kept.with_members(weakest_first[~np.isin(weakest_first, going)])
        return kept


def _first_members(cases: CaseBase, k: int, present: Ints) -> Ints:
    """Return the most typical case of each absent class, largest first, or k along the target."""
    if cases.solutions.is_averaged:
        order = np.argsort(cases.targets, kind="stable")
        return np.setdiff1d(order[((np.arange(k) + 0.5) * len(order) / k).astype(int)], present)
    order = most_typical_first(cases, ~np.isin(cases.codes, cases.codes[present]), for_each_class=1)
    firsts = order[np.sort(np.unique(cases.codes[order], return_index=True)[1])]
    return firsts[np.argsort(-cases.class_sizes[cases.codes[firsts]], kind="stable")]
