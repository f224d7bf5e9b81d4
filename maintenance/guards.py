"""What must stay, whatever an editor says."""

from dataclasses import dataclass, replace

import numpy as np

from cbr.arrays import Array, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, one_or_many
from cbr.evaluation.ordering import class_turns

PINNED, CLASS_FLOOR = "pinned", "class floor"
_DEPTH = 10
_MOST_TO_RANK, _OFFERS = 3000, 8


@dataclass(frozen=True)
class Guards:
    """Every class keeps ``floor`` cases, or all that it has, and the pinned cases stay."""

    floor: int
    pinned: Mask

    @classmethod
    def none(cls, cases: CaseBase) -> "Guards":
        """Return guards that hold nothing."""
        return cls(0, np.zeros(len(cases), dtype=bool))

    def take(self, which: Array) -> "Guards":
        """Return the guards for some of the cases."""
        return replace(self, pinned=self.pinned[which])

    def spare(self, cases: CaseBase, kept: Array) -> Ints:
        """Return how many kept cases each class has beyond its floor."""
        left = np.bincount(cases.codes[kept], minlength=len(cases.classes))
        return left - np.minimum(self.floor, cases.class_sizes)

    def restore(self, cases: CaseBase, kept: Mask, order: Ints | None = None) -> Mask:
        """Return the kept cases with the pinned ones, and more of any short class.

        Those are the first in ``order``, or else the most typical.
        """
        kept = kept | self.pinned
        lacking = -self.spare(cases, kept)
        if lacking.max() > 0:
            among = ~kept & (lacking[cases.codes] > 0)
            if order is None:
                order = most_typical_first(cases, among, self.floor)
            others = order[among[order]]
            kept[others[class_turns(cases.codes[others]) < lacking[cases.codes[others]]]] = True
        return kept

    def dispensable(self, cases: CaseBase, members: Ints) -> Ints:
        """Return the members that could all go, taking them in the order given."""
        free = members[~self.pinned[members]]
        return free[class_turns(cases.codes[free]) < self.spare(cases, members)[cases.codes[free]]]


def class_floor(k: int) -> int:
    """Return how many cases a class needs to win a vote of k."""
    return k // 2 + 1


def most_typical_first(cases: CaseBase, among: Mask, for_each_class: int | None = None) -> Ints:
    """Order some cases by how many of their ten nearest neighbours agree with them.

    If only a few are wanted ``for_each_class``, a large case base offers just its first ones.
    """
    positions = np.flatnonzero(among)
    if for_each_class is None or len(cases) <= _MOST_TO_RANK:
        indices = cases.neighbours(_DEPTH)[positions]
    else:
        positions = positions[class_turns(cases.codes[positions]) < _OFFERS * for_each_class]
        indices, _ = cases.neighbourhood.search(positions, np.arange(len(cases)), _DEPTH)
    friends = cases.agree(cases.targets[indices], cases.targets[positions, None]).sum(axis=1)
    return positions[np.argsort(-friends, kind="stable")]


def pinned_cases(cases: CaseBase, pin: object) -> Mask:
    """Return which cases some ids, or a mask of the input, pin."""
    wanted = [] if pin is None else one_or_many(pin)
    if not wanted:
        return np.zeros(len(cases), dtype=bool)
    if all(isinstance(each, bool | np.bool_) for each in wanted):
        if len(wanted) == len(cases):
            return np.array(wanted)
        if len(wanted) != len(cases) + len(cases.unlabelled) or len(wanted) <= cases.rows.max():
            raise InputError(
                f"A mask of pinned cases needs one value for each of the {len(cases)}."
            )
        return np.array(wanted)[cases.rows]
    ids, names = list(map(str, cases.ids)), set(map(str, wanted))
    if strays := sorted(names - {*ids, *map(str, cases.unlabelled_ids)}):
        raise InputError(
            f"Cannot pin {strays[0]!r}: no case has that id. Ids look like {ids[0]!r}."
        )
    return np.array([each in names for each in ids])
