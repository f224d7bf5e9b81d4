"""Measures of size and shape: cases per attribute, principal components, and class balance."""

import numpy as np

from cbr.similarity.scaling import centred
from cbr.solutions import EVERY_TASK
from complexity.registry import HIGHER, LOWER, measure
from complexity.subject import Subject, shared

_EXPLAINED = 0.95


@measure("T2", "Cases per attribute", "(0, inf)", LOWER, EVERY_TASK)
def cases_per_attribute(subject: Subject) -> float:
    """n / d, counting attributes before any indicator coding."""
    return len(subject.values) / subject.values.shape[1]


@shared
def _components(subject: Subject) -> tuple[int, int]:
    """Return how many components hold 95% of the range-scaled variance, and of how many columns."""
    values = centred(subject.encoded(subject.values))
    tall = values if len(values) >= values.shape[1] else values.T
    explained = np.linalg.eigvalsh(tall.T @ tall)[::-1].cumsum()
    if not len(explained) or explained[-1] <= 0:
        return 0, max(values.shape[1], 1)
    return int(explained.searchsorted(_EXPLAINED * explained[-1])) + 1, values.shape[1]


@measure("pca_per_case", "Principal components per case", "[0, 1]", HIGHER, EVERY_TASK)
def components_per_case(subject: Subject) -> float:
    """After Lorena et al. (2019), but on range-scaled columns. O(n d min(n, d))."""
    return _components(subject)[0] / len(subject.cases)


@measure("pca_ratio", "Principal components per column", "[0, 1]", HIGHER, EVERY_TASK)
def components_per_column(subject: Subject) -> float:
    """As ``pca_per_case``, over the number of encoded columns."""
    components, columns = _components(subject)
    return components / columns


@measure("class_entropy", "Entropy of the class shares", "(0, 1]", LOWER)
def class_entropy(subject: Subject) -> float:
    """1 means that the classes are equally large. O(n)."""
    subject.need_two_classes()
    shares = np.bincount(subject.codes) / len(subject.codes)
    return float(-(shares @ np.log(shares)) / np.log(len(shares)))


@measure("imbalance", "Class imbalance", "[0, 1)", HIGHER)
def imbalance(subject: Subject) -> float:
    """One minus the inverse of the multi-class imbalance ratio (Lorena et al. 2019). O(n)."""
    subject.need_two_classes()
    sizes = np.bincount(subject.codes)
    ratio = (len(sizes) - 1) / len(sizes) * np.sum(sizes / (sizes.sum() - sizes))
    return max(0.0, float(1 - 1 / ratio))
