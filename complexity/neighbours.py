"""Measures of who is near whom. Each costs at most a pass or two, shared with the others."""

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.checks.copies import default_within, near_duplicates
from cbr.errors import listed, whole_number
from cbr.search.clusters import cluster_centres, competence_groups
from cbr.search.spanning import Tree
from cbr.solutions import CLASSIFICATION, RETRIEVAL, SOLUTIONS
from complexity.description import check_cases
from complexity.registry import HIGHER, LOWER, NEITHER, measure
from complexity.subject import Subject, Undefined, nearest_to_points, points_within, shared

PROFILE_DEPTH = 3
_ORDERS = 10
_MOST_IN_A_GROUP = 2000


def _on_boundary(subject: Subject, tree: Tree) -> float:
    mixed = subject.codes[tree.first] != subject.codes[tree.second]
    return len(np.union1d(tree.first[mixed], tree.second[mixed])) / len(subject.cases)


@measure("N1", "Fraction of cases on a boundary", "[0, 1]", HIGHER)
def boundary(subject: Subject) -> float:
    """The share of cases that the spanning tree joins to another class (Ho & Basu 2002)."""
    return _on_boundary(subject, subject.cases.neighbourhood.spanning_tree())


@measure("N1'", "Fraction of cases on a boundary, over shuffled orders", "[0, 1]", HIGHER)
@shared
def shuffled_boundary(subject: Subject) -> float:
    """N1 averaged over ten row orders, or just N1 if no distances tie (Cummins & Bridge 2011)."""
    neighbourhood, random = subject.cases.neighbourhood, subject.random()
    if not neighbourhood.spanning_tree().tied:
        return boundary(subject)
    orders = int(np.clip(_ORDERS * 10_000 // len(neighbourhood), 1, _ORDERS))
    if orders < _ORDERS:
        subject.notes.append(f"on a sample of {orders} of the usual {_ORDERS} orders")
    trees = (
        neighbourhood.spanning_tree(random.permutation(len(neighbourhood))) for _ in range(orders)
    )
    return float(np.mean([_on_boundary(subject, tree) for tree in trees]))


@measure(
    "N2",
    "Ratio of average intra-class to inter-class distance",
    "[0, inf]",
    HIGHER,
    convention="the plain ratio r, not r/(1+r)",
)
@shared
def distance_ratio(subject: Subject) -> float:
    """Summed distances to the nearest friend, over those to the nearest enemy."""
    subject.need_two_classes()
    neighbourhood = subject.cases.neighbourhood
    to_friend, to_enemy = neighbourhood.friend_distances(), neighbourhood.enemies()[1]
    alone = np.isinf(to_friend)
    if alone.all():
        raise Undefined("every class has one case")
    if alone.any():
        ids = listed(subject.cases.ids[alone], 5)
        subject.notes.append(f"leaves out the only case of a class: {ids}")
    within, between = to_friend[~alone].sum(), to_enemy[~alone].sum()
    if between > 0:
        return float(within / between)
    if within == 0:
        raise Undefined("every case has identical friends and identical enemies")
    subject.notes.append("infinite: every case has an identical enemy")
    return np.inf


@measure("N3", "Error rate of a 1-NN classifier", "[0, 1]", HIGHER)
def nearest_neighbour_error(subject: Subject) -> float:
    """The share of cases whose nearest other case is of another class."""
    return float(1 - subject.cases.solved(1).mean())


@measure("N4", "Nonlinearity of a 1-NN classifier", "[0, 1]", HIGHER)
def nearest_neighbour_nonlinearity(subject: Subject) -> float:
    """The error of 1-NN on points between two cases of one class, with one t for each point."""
    nearest = nearest_to_points(subject, points_within(subject, subject.members))
    return float(np.mean(subject.codes[nearest] != np.sort(subject.codes)))


@measure("N5", "Separability emphasis", "[0, inf]", HIGHER)
def separability_emphasis(subject: Subject) -> float:
    """N1' times N2 (Fornells et al. 2009)."""
    return distance_ratio(subject) * shuffled_boundary(subject)


def _profile(cases: CaseBase, k: int, weighted: bool) -> Floats:
    indices, distances = cases.neighbourhood.graph(k)
    support = cases.agree(cases.targets[indices], cases.targets[:, None]).astype(np.float64)
    if weighted:
        support *= cases.similarity(distances)
    return 1 - (support.cumsum(axis=1) / np.arange(1, indices.shape[1] + 1)).mean(axis=1)


def complexity_profile(cases: CaseBase, k: int = PROFILE_DEPTH) -> pd.Series:
    """Return each case's complexity, by its row: 0 among friends, and 1 among enemies.

    Sorted, these are the profile of Massie, Craw & Wiratunga (2006). Their mean is C1.
    """
    check_cases(cases)
    values = _profile(cases, whole_number("k", k), weighted=False)
    return pd.Series(values, index=pd.Index(cases.rows, name="row"), name="complexity")


@measure("C1", "Complexity profile", "[0, 1]", HIGHER, (CLASSIFICATION, SOLUTIONS))
def mean_complexity(subject: Subject) -> float:
    """One minus the share of friends among the first k neighbours, averaged over k up to 3."""
    return float(_profile(subject.cases, PROFILE_DEPTH, weighted=False).mean())


@measure("C2", "Similarity-weighted complexity profile", "[0, 1]", HIGHER)
def weighted_complexity(subject: Subject) -> float:
    """As C1, with each friend counting for its similarity."""
    return float(_profile(subject.cases, PROFILE_DEPTH, weighted=True).mean())


@measure("T1", "Fraction of maximum covering spheres", "(0, 1]", HIGHER)
def covering_spheres(subject: Subject) -> float:
    """The share of balls, grown in steps until they near an enemy, that no friend's ball holds.

    The steps are those of DCoL (Orriols-Puig et al. 2010).
    """
    subject.need_two_classes()
    radius = subject.cases.neighbourhood.enemies()[1]
    if not radius.any():
        return 1.0
    step = 0.55 * radius[radius > 0].min()
    return float(1 - _absorbed(subject, np.maximum(0, np.floor(radius / step) - 1), step).mean())


def _absorbed(subject: Subject, steps: Floats, step: float) -> Mask:
    neighbourhood, absorbed = subject.cases.neighbourhood, np.zeros(len(steps), dtype=bool)
    # Balls of about one size are searched together, since they bound how far to look.
    for band in np.array_split(np.argsort(-steps, kind="stable"), min(len(steps), 8)):
        inner = np.flatnonzero(~absorbed & (steps < steps[band[0]]))
        reach = (steps[band[0]] - steps[inner]) * step
        for rows, columns, inside in neighbourhood.within(inner, reach, np.sort(band)):
            i, j = np.nonzero(inside)
            i, j = rows[i], columns[j]
            holds = neighbourhood.pair_distances(i, j) < (steps[j] - steps[i]) * step
            absorbed |= mask_of(i[holds & (subject.codes[i] == subject.codes[j])], len(steps))
    return absorbed


@measure("T3", "Data set competence", "[1, 2n]", NEITHER)
def competence(subject: Subject) -> float:
    """The sum over competence groups of 1 + size (1 - density) (Smyth & McKenna 1998).

    A case solves those whose local set holds it.
    """
    groups = competence_groups(subject.cases.neighbourhood)
    sizes = np.bincount(groups)
    members = np.split(np.argsort(groups, kind="stable"), sizes[sizes > 0].cumsum()[:-1])
    return sum(1 + len(group) * (1 - _density(subject, group)) for group in members)


def _density(subject: Subject, group: Ints) -> float:
    if len(group) == 1:
        return 1.0
    group = subject.sample(group, _MOST_IN_A_GROUP, "cases for the density of a large group")
    similarities = subject.cases.similarity(subject.cases.neighbourhood.distances(group, group))
    return float(similarities.sum() - similarities.trace()) / (len(group) * (len(group) - 1))


@measure("LSC", "Local set cardinality", "[0, 1]", HIGHER)
def local_set_cardinality(subject: Subject) -> float:
    """One minus the mean share of the cases that a local set holds (Leyva et al. 2015)."""
    subject.need_two_classes()
    neighbourhood = subject.cases.neighbourhood
    sizes = neighbourhood.local_set_counts()[0] + (
        neighbourhood.enemies()[1] > 0
    )  # A case is in its own set.
    return float(1 - sizes.mean() / len(neighbourhood))


@measure("ls_clusters", "Local set clusters per case", "(0, 1]", HIGHER)
def local_set_clusters(subject: Subject) -> float:
    """The share of cases that are the centre of a cluster (Leyva et al. 2015)."""
    subject.need_two_classes()
    return float(cluster_centres(subject.cases.neighbourhood).mean())


@measure("ls_radius", "Mean distance to the nearest enemy", "[0, inf)", LOWER)
def local_set_radius(subject: Subject) -> float:
    """The mean radius of a local set."""
    subject.need_two_classes()
    return float(subject.cases.neighbourhood.enemies()[1].mean())


@measure(
    "nearest_distance", "Distance to the nearest case", "[0, inf)", HIGHER, (SOLUTIONS, RETRIEVAL)
)
def nearest_distance(subject: Subject) -> float:
    """The mean distance from a case to the nearest other."""
    return float(subject.cases.nearest(1)[1].mean())


@measure(
    "duplicated", "Share of cases that repeat another", "[0, 1)", LOWER, (SOLUTIONS, RETRIEVAL)
)
def duplicated(subject: Subject) -> float:
    """The share of the cases that would go if one of each group of duplicates stayed."""
    within = default_within(subject.cases)
    subject.notes.append(f"within a distance of {within:g}")
    return 1 - len(np.unique(near_duplicates(subject.cases, within))) / len(subject.cases)
