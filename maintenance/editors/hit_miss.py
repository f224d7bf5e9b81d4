"""Marchiori's editors, on the graph in which each case points to its nearest in every class.

A link within a class is a *hit* for the case that it points to. One from another class is a *miss*.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.solutions import CLASSIFICATION
from maintenance.editor import BuiltIn, EditorError

MOST_CLASSES = 1000
_EPSILON = 0.1
_LEAST_IN_A_CLASS = 4
_FEW_CLASSES = 3

_Pair = tuple[int, int]


class _Degrees(NamedTuple):
    hits: Ints
    misses: Ints


def _pointed_to(cases: CaseBase, sources: Ints, code: int) -> tuple[Ints, Ints]:
    """Return the links from some cases to those of them that have one class."""
    members = sources[cases.codes[sources] == code]
    targets = cases.neighbourhood.search(sources, members, 1)[0][:, 0]
    return sources[targets >= 0], targets[targets >= 0]


def _degrees(cases: CaseBase, among: Mask) -> _Degrees:
    """Count each case's incoming links in the graph on some cases. The others have none."""
    hits, misses = np.zeros((2, len(cases)), dtype=np.int64)
    for code in np.unique(cases.codes[among]):
        sources, targets = _pointed_to(cases, np.flatnonzero(among), code)
        is_hit = cases.codes[sources] == code
        np.add.at(hits, targets[is_hit], 1)
        np.add.at(misses, targets[~is_hit], 1)
    return _Degrees(hits, misses)


def _errors(cases: CaseBase, among: Mask | None = None) -> int:
    """Count the cases that 1-NN gets wrong, none being its own neighbour."""
    return int(np.count_nonzero(~cases.solved(1, among)))


def _check_classes(name: str, cases: CaseBase) -> None:
    if (count := np.count_nonzero(cases.class_sizes)) > MOST_CLASSES:
        raise EditorError(
            f"The editor {name!r} takes at most {MOST_CLASSES:,} classes, and there are "
            f"{count:,}. Choose another."
        )


class HMNEI(BuiltIn):
    """Delete the cases that other classes point to more than their own, while accuracy holds.

    The first round always stands. Unlike in KEEL, half the number of classes and a quarter of a
    class are not rounded down. Two passes a round.
    """

    source = "Marchiori 2008"
    tasks = (CLASSIFICATION,)
    concepts = ("noise", "redundancy", "neighbours", "enemies", "iterated", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        _check_classes("hmn_ei", cases)
        kept, errors = np.ones(len(cases), dtype=bool), len(cases)
        while True:
            fewer = _after_a_round(cases, kept)
            if not 0 < fewer.sum() < kept.sum() or (new_errors := _errors(cases, fewer)) > errors:
                return kept
            kept, errors = fewer, new_errors


def _after_a_round(cases: CaseBase, kept: Mask) -> Mask:
    def in_own_class(mask: Mask) -> Ints:
        return np.bincount(cases.codes[mask], minlength=len(cases.classes))[cases.codes]

    hits, misses = _degrees(cases, kept)
    classes, size, total = np.count_nonzero(cases.class_sizes), in_own_class(kept), kept.sum()
    # The rule is share * misses + epsilon > (1 - share) * hits, here multiplied by the total.
    staying = kept & (((total - size) * hits - size * misses) / total >= _EPSILON)
    is_linked = hits + misses > 0
    staying |= is_linked & (in_own_class(staying) < _LEAST_IN_A_CLASS)
    if classes > _FEW_CLASSES:
        staying |= is_linked & (misses < classes / 2)
    return staying | (kept & (hits >= size / 4))


class CCIS(BuiltIn):
    """Keep the cases that their own class points to most, then thin them to the border.

    Each class is paired with one other, as in KEEL, and a case with a negative score is never
    taken. Where the best scores all lie in one class, that class alone is kept. About two passes,
    and a search among the chosen for each that is added.
    """

    source = "Marchiori 2010"
    only_1nn = True
    tasks = (CLASSIFICATION,)
    concepts = ("noise", "redundancy", "neighbours", "enemies", "iterated", "incremental")

    def select(self, cases: CaseBase) -> Mask:
        _check_classes("ccis", cases)
        pairs = [np.isin(cases.codes, pair) for pair in _pairs(cases)]
        return _thinned(cases, _chosen(cases, pairs), pairs)


def _pairs(cases: CaseBase) -> list[_Pair]:
    """Pair each class with the one whose links to it, and from it, are most like the hits."""
    present, everyone = np.flatnonzero(cases.class_sizes), np.arange(len(cases))
    sizes, unlike = cases.class_sizes[present], np.empty((len(present), len(present)))
    for at, code in enumerate(present.tolist()):
        sources, targets = _pointed_to(cases, everyone, code)
        links = np.zeros((len(present), sizes[at]), dtype=np.int64)  # By class, and by member.
        member = np.searchsorted(np.flatnonzero(cases.codes == code), targets)
        np.add.at(links, (np.searchsorted(present, cases.codes[sources]), member), 1)
        unlike[at] = np.abs(links - links[at]).sum(axis=1)
    unlike = (unlike + unlike.T) / np.minimum.outer(sizes, sizes)
    np.fill_diagonal(unlike, np.inf)
    partners = zip(present.tolist(), present[unlike.argmin(axis=1)].tolist(), strict=True)
    return list(dict.fromkeys((min(pair), max(pair)) for pair in partners if pair[0] != pair[1]))


def _chosen(cases: CaseBase, pairs: list[Mask]) -> Mask:
    """Take each pair's best cases, and then the next while that helps."""
    chosen, aim = np.zeros(len(cases), dtype=bool), _errors(cases)
    at_once = max(int(np.count_nonzero(cases.class_sizes)), math.ceil(aim / 2))
    for pair in pairs:
        ranked = _ranked(cases, pair)
        chosen[ranked[:at_once]] = True
        errors = _errors(cases, chosen)
        for case in ranked[at_once:]:
            more = chosen.copy()
            more[case] = True
            if errors <= aim or (fewer_errors := _errors(cases, more)) >= errors:
                break
            chosen, errors = more, fewer_errors
    return chosen


def _ranked(cases: CaseBase, pair: Mask) -> Ints:
    """Return the cases of two classes whose score is not negative, best first."""
    within, between = (each[pair] / max(each.sum(), 1) for each in _degrees(cases, pair))
    scores = _divergence(within, between) - _divergence(between, within)
    order = np.argsort(-scores, kind="stable")
    return np.flatnonzero(pair)[order[scores[order] >= 0]]


def _divergence(p: Floats, q: Floats) -> Floats:
    """Lin's K-divergence, term by term."""
    return xlogy(p, 2 * p / np.where(p > 0, p + q, 1))


def _thinned(cases: CaseBase, chosen: Mask, pairs: list[Mask]) -> Mask:
    """Keep the chosen cases that face another class, and each layer behind while that helps."""
    kept, outer = np.zeros(len(cases), dtype=bool), chosen
    for pair in pairs:
        kept |= _degrees(cases, chosen & pair).misses > 0
    if not kept.any():
        return chosen
    while True:
        inner, more = chosen & ~kept, kept.copy()
        for pair in pairs:
            was_linked = np.add(*_degrees(cases, outer & pair)) > 0
            more |= was_linked & (_degrees(cases, inner & pair).misses > 0)
        if _errors(cases, more) >= _errors(cases, kept):
            return kept
        kept, outer = more, inner
