"""How well a plane separates each pair of classes (Ho & Basu 2002; Lorena et al. 2019)."""

from collections.abc import Iterator

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.similarity.scaling import centred, column_means
from complexity.planes import least_hinge_loss, svm_plane
from complexity.registry import HIGHER, LOWER, measure
from complexity.subject import Subject, points_within, shared

MOST_CASES_IN_A_PAIR = 2000
_MOST_CASES_IN_ALL_PAIRS = 40_000


def _sampled_pairs(subject: Subject) -> Iterator[tuple[list[Ints], Floats, Floats]]:
    """Yield each pair's members, their encoded attributes, and their signs."""
    pairs = subject.pairs()
    most = min(MOST_CASES_IN_A_PAIR, _MOST_CASES_IN_ALL_PAIRS // max(len(pairs), 1))
    for pair in pairs:
        members, total = list(pair), sum(map(len, pair))
        if total > most:
            subject.notes.append(f"on a sample of {most:,} cases for each pair of classes")
            random = subject.random()
            members = [random.permutation(each)[: -(-most * len(each) // total)] for each in pair]
        values = subject.encoded(subject.values[np.concatenate(members)])
        yield members, values, np.repeat([1.0, -1.0], list(map(len, members)))


@measure(
    "L1",
    "Minimised sum of error distance of a linear classifier",
    "[0, 1]",
    HIGHER,
    convention="by linear programming: 0 means linearly separable",
)
def error_distance(subject: Subject) -> float:
    """The least mean hinge loss of any plane. One LP a pair."""
    losses = [least_hinge_loss(values, signs) for _, values, signs in _sampled_pairs(subject)]
    return float(np.mean(losses)) if losses else 0.0


@shared
def _svm_errors(subject: Subject) -> Floats:
    """Return the SVM's mean error on its own cases, and on points between them."""
    errors = []
    for members, values, signs in _sampled_pairs(subject):
        own = centred(values)
        made_up = centred(subject.encoded(points_within(subject, members)), like=values)
        deviations = own.std(axis=0, ddof=1)
        own, made_up = (each / np.where(deviations > 0, deviations, 1) for each in (own, made_up))
        normal, intercept = svm_plane(own, signs)
        sides = [each @ normal + intercept > 0 for each in (own, made_up)]
        errors.append([np.mean(side != (signs > 0)) for side in sides])
    return np.mean(errors, axis=0) if errors else np.zeros(2)


@measure("L2", "Training error of a linear classifier", "[0, 1]", HIGHER)
def training_error(subject: Subject) -> float:
    """The error of a linear SVM with C = 1 on standardised attributes. One SVM a pair."""
    return float(_svm_errors(subject)[0])


@measure("L3", "Nonlinearity of a linear classifier", "[0, 1]", HIGHER)
def nonlinearity(subject: Subject) -> float:
    """That SVM's error on points interpolated within each class."""
    return float(_svm_errors(subject)[1])


@measure("F1v", "Fisher's ratio along the best direction", "[0, inf)", LOWER)
def directional_fisher_ratio(subject: Subject) -> float:
    """The squared Mahalanobis distance between two class means. O(n d min(n, d)) a pair.

    Directions with no variance are ignored, even one that separates perfectly.
    """
    subject.need_two_classes()
    ratios = []
    for pair in subject.pairs():
        values = centred(subject.encoded(subject.values[np.concatenate(pair)]))
        classes = np.split(values, [len(pair[0])])
        apart = column_means(classes[0]) - column_means(classes[1])
        # The pooled covariance is D'D for these deviations D.
        deviations = np.vstack(
            [(x - x.mean(axis=0)) * np.sqrt(len(x) / max(len(x) - 1, 1)) for x in classes]
        ) / np.sqrt(len(values))
        _, sizes, directions = np.linalg.svd(deviations, full_matrices=False)
        real = sizes > max(1e-7 * sizes[0], 1e-12)
        ratios.append(np.sum((directions[real] @ apart / sizes[real]) ** 2))
    return float(np.mean(ratios))
