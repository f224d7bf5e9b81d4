"""More editors, written straight from their definitions. The random ones draw the same lots."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np

from tests.plain import correct, neighbours, vote


def rnge(D, y, S):
    def relative_neighbours(q):
        others = neighbours(D, q, S, len(S))
        return [c for c in others if not any(max(D[q, t], D[t, c]) < D[q, c] for t in S)]

    return [q for q in S if vote(y, relative_neighbours(q)) == y[q]] or S


def enrbf(D, y, S, sigma=0.2, alpha=1):
    def density(q, label):
        return sum(math.exp(-(D[q, c] ** 2) / sigma) for c in S if c != q and y[c] == label)

    def is_outweighed(q):
        others = (density(q, label) for label in set(y) - {y[q]})
        return density(q, y[q]) < alpha * max(others, default=0) * (1 - 1e-9)

    return [q for q in S if not is_outweighed(q)] or S


def wilson(successes, trials, z):
    p = successes / trials
    spread = z * math.sqrt(p * (1 - p) / trials + z * z / (4 * trials * trials))
    # Rounded, so that equal records tie however the formula is arranged.
    return round((p + z * z / (2 * trials) + spread) / (1 + z * z / trials), 12)


def ib3(D, y, S, accept=0.9, drop=0.7):
    rng, records, seen = np.random.default_rng(0), {}, []

    def frequency(c, z):
        return wilson(seen.count(y[c]), len(seen), z)

    def accuracy(c, z):
        return wilson(sum(records[c]), len(records[c]), z)

    def acceptable():
        return [
            c for c in sorted(records) if records[c] and accuracy(c, -accept) > frequency(c, accept)
        ]

    for q in rng.permutation(S):
        seen.append(y[q])
        if store := sorted(records):
            (judge,) = neighbours(D, q, acceptable(), 1) or [store[rng.integers(len(store))]]
            for c in (c for c in store if D[q, c] <= D[q, judge]):
                records[c].append(y[c] == y[q])
                if accuracy(c, drop) < frequency(c, -drop):
                    del records[c]
        if not store or y[judge] != y[q]:
            records[q] = []
    return acceptable() or S


def links(D, y, S):
    """Return each link from a case to its nearest in each class."""
    classes = [[c for c in S if y[c] == label] for label in set(y)]
    return [(q, c) for q in S for members in classes for c in neighbours(D, q, members, 1)]


def hits_and_misses(D, y, S):
    every = links(D, y, S)
    return [Counter(c for q, c in every if (y[q] == y[c]) == is_hit) for is_hit in (True, False)]


def errors(D, y, kept):
    return sum(not correct(D, y, q, kept, 1) for q in range(len(y)))


def hmn_ei(D, y, S):
    def one_round(S):
        (hits, misses), sizes = hits_and_misses(D, y, S), Counter(y[S])
        w = {c: Fraction(sizes[y[c]], len(S)) for c in S}
        marked = {c for c in S if w[c] * misses[c] + Fraction(1, 10) > (1 - w[c]) * hits[c]}
        left, classes = Counter(y[c] for c in S if c not in marked), len(set(y))
        for c in S:
            is_needed = left[y[c]] < 4 or (classes > 3 and misses[c] < classes / 2)
            if (hits[c] + misses[c] and is_needed) or hits[c] >= sizes[y[c]] / 4:
                marked.discard(c)
        return [c for c in S if c not in marked]

    fewest = math.inf
    while 0 < len(smaller := one_round(S)) < len(S) and errors(D, y, smaller) <= fewest:
        S, fewest = smaller, errors(D, y, smaller)
    return S


def ccis(D, y, S):
    labels, received = list(dict.fromkeys(y)), Counter((y[q], c) for q, c in links(D, y, S))

    def unlike(a, b):
        gaps = [abs(received[a, c] - received[b, c]) for c in S if y[c] in (a, b)]
        return sum(gaps) / min(sum(y == a), sum(y == b))

    def divergence(p, q):
        return p * math.log(2 * p / (p + q)) if p else 0

    def within(cases, pair):
        return [c for c in sorted(cases) if y[c] in pair]

    def facing(cases, pair):
        return set(hits_and_misses(D, y, within(cases, pair))[1])

    pairs = dict.fromkeys(
        frozenset({a, min((b for b in labels if b != a), key=lambda b, a=a: unlike(a, b))})
        for a in labels * (len(labels) > 1)
    )
    chosen, aim = set(), errors(D, y, S)
    for pair in pairs:
        hits, misses = hits_and_misses(D, y, within(S, pair))
        score = {}
        for c in within(S, pair):
            w, b = hits[c] / max(hits.total(), 1), misses[c] / misses.total()
            score[c] = divergence(w, b) - divergence(b, w)
        ranked = sorted((c for c in score if score[c] >= 0), key=lambda c: -score[c])
        first = max(len(labels), math.ceil(aim / 2))
        chosen |= set(ranked[:first])
        for c in ranked[first:]:
            if not errors(D, y, chosen) > max(aim, errors(D, y, chosen | {c})):
                break
            chosen.add(c)
    kept, outer = {c for pair in pairs for c in facing(chosen, pair)}, chosen
    while kept:
        inner, layer = chosen - kept, set()
        for pair in pairs:
            layer |= facing(inner, pair) & {c for _, c in links(D, y, within(outer, pair))}
        if errors(D, y, kept | layer) >= errors(D, y, kept):
            break
        kept, outer = kept | layer, inner
    return sorted(kept or chosen) or S


class Judge:
    """Counts the cases that a mask solves, with no help from a case's own group."""

    def __init__(self, D, y, k, groups):
        self.y, self.k, everyone = y, k, range(len(y))
        self.order = [
            neighbours(D, q, [c for c in everyone if groups[c] != groups[q]], len(y))
            for q in everyone
        ]

    def voters(self, mask):
        return [[c for c in order if mask[c]][: self.k] for order in self.order]

    def solved(self, mask):
        return sum(vote(self.y, near) == self.y[q] for q, near in enumerate(self.voters(mask)))

    def fitness(self, mask):
        return self.solved(mask) + sum(~mask)


def prune(judge, mask, threshold, seed):
    """Try deletions in a random order, starting again after each. Return the cost."""
    members, tried, polled = list(np.flatnonzero(mask)), 0, 0
    while tried < len(members) > 1:
        seed = seed * 48271 % (2**31 - 1)
        at = tried + seed % (len(members) - tried)
        members[at], members[tried] = members[tried], members[at]
        member, before = members[tried], judge.solved(mask)
        polled += sum(member in near for near in judge.voters(mask))
        mask[member] = False
        if judge.solved(mask) - before >= threshold:
            members[tried], tried = members[-1], 0
            members.pop()
        else:
            mask[member], tried = True, tried + 1
    return polled / len(mask)


def ssma(judge, population, evaluations):
    rng, n = np.random.default_rng(0), len(judge.y)
    masks = list(rng.random((population, n)) < 0.5)
    fitness = list(map(judge.fitness, masks))
    spent, threshold, last, stalled = 0, 0, [0, 0], [0, 0]
    while spent < evaluations:
        order = sorted(range(population), key=fitness.__getitem__)
        now = [judge.solved(masks[order[-1]]), sum(~masks[order[-1]])]
        stalled, last = [0 if now[i] > last[i] else stalled[i] + 1 for i in (0, 1)], now
        if stalled[0] >= 10 and (stalled[1] < 10 or rng.random() < 0.5):
            threshold, stalled[0] = threshold + 1, 0
        elif stalled[1] >= 10:
            threshold, stalled[1] = threshold - 1, 0
        a, b = (masks[max(rng.permutation(population)[:2], key=fitness.__getitem__)] for _ in "ab")
        swap, worst = rng.random(n) < 0.5, fitness[order[0]]
        children = np.array([np.where(swap, b, a), np.where(swap, a, b)])
        children ^= rng.random((2, n)) < 0.001
        spent += 2
        for child, rival in zip(children, order[:2], strict=True):
            if judge.fitness(child) > worst or rng.random() < 1 / 16:
                spent += prune(judge, child, threshold, 1 + int(rng.random() * (2**31 - 2)))
            if judge.fitness(child) > fitness[rival]:
                masks[rival], fitness[rival] = child, judge.fitness(child)
    return max(masks, key=judge.fitness)


def chc(judge, population, evaluations):
    rng, n = np.random.default_rng(0), len(judge.y)
    masks, spent, threshold = list(rng.random((population, n)) < 0.5), population, n // 4
    while spent < evaluations:
        order, half = rng.permutation(population), population // 2
        pairs = [(masks[order[i]].copy(), masks[order[half + i]].copy()) for i in range(half)]
        pairs = [(a, b) for a, b in pairs if sum(a != b) // 2 > threshold]
        differences = [(a, b, c) for a, b in pairs for c in range(n) if a[c] != b[c]]
        for a, b, c in [each for each in differences if rng.random() < 0.5]:
            takes = rng.random() < 0.25
            a[c], b[c] = b[c] and takes, a[c] and takes
        children = [a for a, _ in pairs] + [b for _, b in pairs]
        spent += len(children)
        if children:
            masks = sorted(masks + children, key=lambda mask: -judge.fitness(mask))[:population]
        threshold -= not any(mask is child for mask in masks for child in children)
        if threshold < 0:
            best = max(masks, key=judge.fitness)
            redrawn, fresh = rng.random((population, n)) < 0.35, rng.random((population, n)) < 0.05
            masks = [best, *np.where(redrawn, fresh, best)[1:]]
            spent, threshold = spent + population - 1, int(0.35 * 0.65 * n)
    return max(masks, key=judge.fitness)
