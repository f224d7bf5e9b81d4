"""Attributes that look like a speaker, a patient or a machine.

A group has many values of much the same frequency, in no order. It matters if a case is solved by
the cases of its own group, and less well by the others.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.util import hash_array

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.checks.copies import near_copies
from cbr.checks.sample import SAMPLE_SIZE, Sample, clearly_exceeds

_FEWEST_GROUPS = 4
_LARGEST_SHARE = 1 / 3
_LEAST_MEAN_SIZE = 1.5
_MOST_EXAMINED = 20
_FROM_A_GROUP = 100  # At most so many cases of one group are sampled.
# A group with one solution: errors within it, as a share of a blind guess's; and the fewest
# groups, in all and to a class, since a few such values are a leak.
_PURE, _FEWEST_PURE_GROUPS, _GROUPS_TO_A_CLASS = 0.2, 10, 3
# The share of cases, beyond chance, whose nearest is of their group. Less will do for a column
# with many names, or with several values that are about equally frequent.
_OWN_NEIGHBOURS, _OWN_NEIGHBOURS_IF_TYPICAL = 0.75, 0.2
_MANY_NAMES, _SEVERAL_VALUES, _EVENNESS = 15, 8, 0.75
_OPTIMISM = 0.12  # How much the error grows without them, as a share of a blind guess's.
_ERROR_IF_ORDERED = 0.5  # When predicting from a case with the next number.
_ORDERED = 0.3  # The share, beyond chance, whose nearest outsider has the next number.


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """A column that could be a group, and a sample in which cases have others of their group."""

    at: int
    sample: Sample
    is_typical: bool  # It has many names, or several values that are about equally frequent.

    def has_many_groups(self) -> bool:
        """Say whether it has too many values to be the solution under another name."""
        fewest = max(_FEWEST_PURE_GROUPS, _GROUPS_TO_A_CLASS * self.sample.solutions.shape[1])
        return bool(np.sum(np.bincount(self.sample.codes(self.at)) > 1) >= fewest)

    def has_one_solution(self) -> bool:
        """Say whether the solution hardly varies within groups, and does not follow their order."""
        sample, codes = self.sample, self.sample.codes(self.at)
        if not self.has_many_groups():
            return False
        shared = np.bincount(codes)[codes] > 1
        errors, blind = sample.errors_by_value(codes)[shared], sample.blind_errors(shared)
        if errors.mean() > _PURE * blind.mean() or not clearly_exceeds(blind, errors):
            return False
        return bool(sample.nominal[self.at]) or not self._solution_follows_order(shared)

    def is_optimistic(self, set_aside: list[int]) -> bool:
        """Say whether, by the other attributes, its own group solves a case better than others."""
        sample, codes = self.sample, self.sample.codes(self.at)
        distances = sample.distances([self.at, *set_aside])
        own, nearest = codes[: len(distances)], distances.argmin(axis=1)
        by_chance = np.mean(np.bincount(codes)[own] - 1) / (len(sample) - 1)
        needed = _OWN_NEIGHBOURS_IF_TYPICAL if self.is_typical else _OWN_NEIGHBOURS
        if _beyond(np.mean(codes[nearest] == own), by_chance) < needed:
            return False
        distances[own[:, None] == codes] = np.inf
        outsider = distances.argmin(axis=1)
        within = sample.errors_by_neighbours(nearest[:, None])
        across = sample.errors_by_neighbours(outsider[:, None])
        if across.mean() - within.mean() < _OPTIMISM or not clearly_exceeds(across, within):
            return False
        return bool(sample.nominal[self.at]) or not self._nearness_follows_order(outsider)

    def _solution_follows_order(self, among: Mask) -> bool:
        """Say whether the next numbers tell a case's solution too, as a measurement's do."""
        sample = self.sample
        ranks = np.unique(sample.values[:, self.at], return_inverse=True)[1]
        sums = np.zeros((ranks.max() + 3, sample.votes.shape[1]))
        np.add.at(sums, ranks + 1, sample.votes)
        errors = sample.errors(sums[ranks] + sums[ranks + 2])[among]
        return bool(errors.mean() < _ERROR_IF_ORDERED * sample.blind_errors(among).mean())

    def _nearness_follows_order(self, outsider: Ints) -> bool:
        """Say whether the nearest case with another number tends to have the next one."""
        column = self.sample.values[:, self.at]
        _, ranks, sizes = np.unique(column, return_inverse=True, return_counts=True)
        own, padded = ranks[: len(outsider)], np.pad(sizes, 1)
        by_chance = np.mean((padded[own] + padded[own + 2]) / (len(ranks) - sizes[own]))
        return _beyond(np.mean(np.abs(ranks[outsider] - own) == 1), by_chance) >= _ORDERED


def groupings(cases: CaseBase, records: Ints, sample: Sample, columns: list[int]) -> list[Grouping]:
    """Return the columns whose values are spread as groups are: categories, and the finest, first.

    ``sample`` holds the first of the shuffled ``records``.
    """
    counts, commonest = sample.sizes_of_values
    is_spread = (counts >= _FEWEST_GROUPS) & (commonest <= _LARGEST_SHARE * len(sample))
    fitting = [at for at in columns if sample.could_be_codes[at] and is_spread[at]]
    fitting.sort(key=lambda at: (not sample.nominal[at], -counts[at]))
    found = []
    for at in fitting[:_MOST_EXAMINED]:
        codes = pd.factorize(cases.values[records, at], use_na_sentinel=False)[0]
        sizes = np.bincount(codes)
        if sizes.mean() < _LEAST_MEAN_SIZE:
            continue
        evenness = sizes.mean() ** 2 / np.mean(sizes**2)  # Simpson's.
        is_even = len(sizes) >= _SEVERAL_VALUES and evenness >= _EVENNESS
        has_names = sample.nominal[at] and len(sizes) >= _MANY_NAMES
        is_thinned = len(records) > SAMPLE_SIZE and len(sizes) * _FROM_A_GROUP > SAMPLE_SIZE
        whole = Sample(cases, records[_whole_groups(codes)]) if is_thinned else sample
        if whole.blind_error > 0:
            found.append(Grouping(at=at, sample=whole, is_typical=bool(is_even or has_names)))
    return found


def owes_it_to_copies(cases: CaseBase, records: Ints, at: int, set_aside: list[int]) -> bool:
    """Say whether a column's optimism is only that of near-copies, which share a fold anyway."""
    originals = records[~pd.Index(near_copies(cases)[records]).duplicated()]
    if len(originals) == len(records):
        return False
    among_originals = groupings(cases, originals, Sample(cases, originals[:SAMPLE_SIZE]), [at])
    return any(not each.is_optimistic(set_aside) for each in among_originals)


def _whole_groups(codes: Ints) -> Ints:
    """Return the shuffled positions of the first groups, which are as good as drawn at random."""
    enough = np.searchsorted(np.minimum(np.bincount(codes), _FROM_A_GROUP).cumsum(), SAMPLE_SIZE)
    chosen = np.flatnonzero(codes <= enough)
    turns = pd.Series(codes[chosen]).groupby(codes[chosen]).cumcount().to_numpy()
    chosen = chosen[turns < _FROM_A_GROUP]
    return chosen[np.argsort(hash_array(chosen))]


def _beyond(share: float | np.floating, by_chance: float | np.floating) -> float:
    return float((share - by_chance) / max(1 - float(by_chance), 1e-9))
