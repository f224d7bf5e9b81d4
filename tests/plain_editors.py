"""The editors, written straight from their definitions over a full distance matrix."""

from fractions import Fraction

from tests.plain import correct, local_set, neighbours, radius


def enn(D, y, S, k):
    return [q for q in S if correct(D, y, q, S, k)] or S


def renn_batch(D, y, S, k):
    while len(S) > 1 and (smaller := enn(D, y, S, k)) != S:
        S = smaller
    return S


def renn_sequential(D, y, S, k):
    left, before = list(S), None
    while left != before and len(left) > 1:
        before = list(left)
        for q in before:
            if not correct(D, y, q, left, k):
                left.remove(q)
    return left or S


def all_knn(D, y, S, k):
    return [q for q in S if all(correct(D, y, q, S, j + 1) for j in range(k))] or S


def tomek(D, y, S, k):
    near = {q: neighbours(D, q, S, 1)[0] for q in S}
    return [q for q in S if near[near[q]] != q or y[near[q]] == y[q]] or S


def model(D, y, S, k):
    coverage, liability = {c: [] for c in S}, {c: [] for c in S}
    for q in S:
        right = correct(D, y, q, S, k)
        for c in neighbours(D, q, S, k):
            if right == (y[c] == y[q]):
                (coverage if right else liability)[c].append(q)
    return coverage, liability


def bbnr(D, y, S, k):
    coverage, liability = model(D, y, S, k)
    for c in sorted((c for c in S if liability[c]), key=lambda c: -len(liability[c])):
        without = [x for x in S if x != c]
        if all(correct(D, y, x, without, k) for x in coverage[c]):
            S = without
    return S


def lssm(D, y, S, k):
    sets = [local_set(D, y, q, S) for q in S]
    enemies = [neighbours(D, q, [c for c in S if y[c] != y[q]], 1) for q in S]
    return [c for c in S if sum(c in each for each in sets) >= enemies.count([c])] or S


def cnn(D, y, S, k):
    store, size = list({y[c]: c for c in reversed(S)}.values()), 0
    while size != len(store):
        size = len(store)
        for q in S:
            if q not in store and not correct(D, y, q, store, k):
                store.append(q)
    return sorted(store)


def crr(D, y, S, k):
    coverage, kept = model(D, y, S, k)[0], []
    for c in sorted(S, key=lambda c: len(coverage[c])):
        if not any(c in coverage[keeper] for keeper in kept):
            kept.append(c)
    return sorted(kept)


def icf_redundancy(D, y, S, k):
    while True:
        sets = {q: local_set(D, y, q, S) for q in S}
        left = [c for c in S if len(sets[c]) <= sum(c in each for each in sets.values())]
        if left == S:
            return S
        S = left


def rc_redundancy(D, y, S, k):
    kept = []
    while S:
        covers = {c: [c, *each] for c, each in model(D, y, S, k)[0].items()}
        reach = {x: sum(x in each for each in covers.values()) for x in S}
        kept.append(max(S, key=lambda c: sum(Fraction(1, reach[x]) for x in covers[c])))
        S = [x for x in S if x not in covers[kept[-1]]]
    return sorted(kept)


def drop3(D, y, T, k):
    S = enn(D, y, T, k)
    for p in sorted(S, key=lambda c: -radius(D, y, c, S)):
        associates = [q for q in T if p in neighbours(D, q, S, k + 1)]
        without = [x for x in S if x != p]
        now, then = (sum(correct(D, y, q, each, k) for q in associates) for each in (S, without))
        S = without if then >= now else S
    return S or T


def lsbo(D, y, S, k):
    S, kept = lssm(D, y, S, k), set()
    for c in sorted(S, key=lambda c: len(local_set(D, y, c, S))):
        kept |= set() if kept & local_set(D, y, c, S) else {c}
    return sorted(kept)


def lsco(D, y, S, k):
    S, kept = lssm(D, y, S, k), []
    for c in sorted(S, key=lambda c: -len(local_set(D, y, c, S))):
        if not any(c in local_set(D, y, centre, S) for centre in kept):
            kept.append(c)
    return sorted(kept)


def mss(D, y, S, k):
    radii, unserved, kept = {x: radius(D, y, x, S) for x in S}, set(S), []
    for c in sorted(S, key=radii.get):
        if served := {x for x in unserved if x == c or D[x, c] < radii[x]}:
            kept.append(c)
            unserved -= served
    return sorted(kept)


TWINS = [enn, renn_batch, renn_sequential, all_knn, tomek, bbnr, lssm, cnn, crr, icf_redundancy]
TWINS += [rc_redundancy, drop3, lsbo, lsco, mss]
