"""Frequent patterns: what several workflows have in common.

The meta-miner mines embedded subtrees. Our workflows are chains, so a pattern is up to three
items that hold of distinct steps, in order, with gaps allowed. An item is a concept, an operator's
name, START or STOP. Those two allow no gap beside them, since with one they would say nothing.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from cbr.arrays import Ints
from maintenance.ontology import Ontology, Operator
from metacase.retrieve.planning.search import Workflow

LONGEST = 3
LEAST_WORKFLOWS = 2


class Item(NamedTuple):
    """One thing that is true of a step. An operator may share its name with a concept."""

    kind: str
    name: str


Pattern = tuple[Item, ...]
START, STOP = Item("end", "start"), Item("end", "stop")


def items_of(step: Operator) -> list[Item]:
    """Return all that a pattern can say of a step."""
    return [Item("operator", step.name), *(Item("concept", name) for name in step.concepts)]


@lru_cache(maxsize=1024)
def patterns_of(steps: Workflow, finished: bool = True) -> frozenset[Pattern]:
    """Return every pattern that the steps match."""
    slots = [[START], *map(items_of, steps), *([[STOP]] if finished else [])]
    stop = len(steps) + 1
    found: set[Pattern] = set()
    for length in range(1, LONGEST + 1):
        for places in combinations(range(len(slots)), length):
            if (0 not in places or 1 in places) and (stop not in places or stop - 1 in places):
                found.update(product(*(slots[place] for place in places)))
    return frozenset(found)


class Patterns:
    """The patterns found in at least two of some workflows.

    ``table[w, f]`` is 1 where workflow w matches pattern f. ``prefixes[f]`` is the position of f
    without its last item; -1 stands for a prefix that every workflow matches.
    """

    def __init__(self, workflows: Sequence[Workflow]) -> None:
        self.workflows = list(workflows)
        counts = Counter(pattern for steps in workflows for pattern in patterns_of(steps, True))
        self.frequent = sorted(each for each, count in counts.items() if count >= LEAST_WORKFLOWS)
        self._positions = {pattern: at for at, pattern in enumerate(self.frequent)}
        self._matches: dict[tuple[Workflow, bool], Ints] = {}
        self.prefixes = np.array(
            [self._positions.get(each[:-1], -1) for each in self.frequent], int
        )
        self.table = np.zeros((len(workflows), len(self.frequent)))
        for row, steps in zip(self.table, workflows, strict=True):
            row[self.matches(steps)] = 1

    def matches(self, steps: Workflow, finished: bool = True) -> Ints:
        """Return the ascending positions of the frequent patterns that the steps match."""
        if (steps, finished) not in self._matches:
            known = self._positions.keys() & patterns_of(steps, finished)
            positions = sorted(self._positions[pattern] for pattern in known)
            self._matches[steps, finished] = np.array(positions, dtype=np.int64)
        return self._matches[steps, finished]

    def most_specific(self, positions: Ints, ontology: Ontology) -> list[int]:
        """Return one of each group of these patterns that occur in just the same workflows."""

        def detail(at: int) -> int:
            return sum(
                len(ontology.lineage(name)) if kind == "concept" else len(ontology.parents)
                for kind, name in self.frequent[at]
            )

        ascending = sorted(positions.tolist(), key=detail)
        return sorted({self.table[:, at].tobytes(): at for at in ascending}.values())


def in_words(pattern: Pattern) -> str:
    """Return a pattern as a phrase, such as ``starts with a noise step, then crr``."""
    words = [_item_in_words(item) for item in pattern if item not in (START, STOP)]
    if START in pattern and STOP in pattern:
        return f"only {words[0]}"
    if START in pattern:
        words[0] = f"starts with {words[0]}"
    if STOP in pattern:
        words[-1] = f"ends with {words[-1]}"
    return ", then ".join(words)


def _item_in_words(item: Item) -> str:
    if item.kind == "operator":
        return item.name
    return f"{'an' if item.name[0] in 'aeiou' else 'a'} {item.name.replace('_', '-')} step"
