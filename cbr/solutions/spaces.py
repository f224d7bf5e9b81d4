"""The distinct solutions of a case base, numbered, and how alike any two of them are."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Set
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cbr.arrays import Floats, Ints, Mask, Singles
from cbr.errors import InputError
from cbr.similarity.sentences import GivenModel, SentenceModel
from cbr.similarity.user_metric import values_of

SolutionSimilarity = Callable[..., Any]

_PAIRS_AT_ONCE = 2**12
_PAIRS_REMEMBERED = 2**18
_PAIRS_FOR_CHANCE = 10_000
_ROUNDING = 1e-6
_FIGURE = re.compile(r"\d+")
_WORD = re.compile(r"\w+")
_DENIED = re.compile(r"(?:\b(?:no|not|never|cannot)|n['\u2019]t)\b\W*(\w*)")  # The next word.
_growing = threading.Lock()


class SolutionSpace(ABC):
    """It only grows, so that a number means the same in every part of a case base."""

    def __init__(self) -> None:
        self.solutions: list[Any] = []
        self._numbers: dict[Hashable, int] = {}

    def numbered(self, solutions: Iterable[Any]) -> Ints:
        """Return the number of each solution, taking in the new ones."""
        keyed = [(self.key(each), each) for each in solutions]
        with _growing:
            new = {key: each for key, each in keyed if key not in self._numbers}
            if keys := self.in_order(list(new)):
                self.take_in([new[key] for key in keys])
            for key in keys:
                self._numbers[key] = len(self.solutions)
                self.solutions.append(new[key])
        return np.array([self._numbers[key] for key, _ in keyed], dtype=np.int64)

    def similarities(self, first: Ints, second: Ints) -> Floats:
        """Return the similarity of each solution to the one in the same position."""
        found, differ = np.ones(len(first)), np.flatnonzero(first != second)
        for start in range(0, len(differ), _PAIRS_AT_ONCE):
            some = differ[start : start + _PAIRS_AT_ONCE]
            found[some] = self.of_pairs(first[some], second[some])
        return found

    def block(self, rows: Ints, columns: Ints) -> Floats:
        """Return the similarity of each of some solutions to each of some others."""
        found = self.similarities(np.repeat(rows, len(columns)), np.tile(columns, len(rows)))
        return found.reshape(len(rows), len(columns))

    def chance(self, numbers: Ints) -> float:
        """Return the mean similarity of two of these solutions, drawn at random."""
        pairs = np.random.default_rng(0).choice(np.sort(numbers), (2, _PAIRS_FOR_CHANCE))
        return float(self.similarities(*pairs).mean())

    def differ_in_detail(self, first: Ints, second: Ints) -> Mask:
        """Say which pairs differ in a way that their similarity would miss."""
        return np.zeros(len(first), dtype=bool)

    def in_order(self, keys: list[Any]) -> list[Any]:
        """Return new keys in an order that does not depend on that of the cases."""
        return sorted(keys)

    @abstractmethod
    def key(self, solution: Any) -> Hashable:
        """Return what equal solutions share, or refuse one that does not belong here."""

    @abstractmethod
    def take_in(self, solutions: list[Any]) -> None:
        """Prepare to compare some new solutions."""

    @abstractmethod
    def of_pairs(self, first: Ints, second: Ints) -> Floats:
        """As ``similarities``, for a few pairs of different solutions."""


class Vectors(SolutionSpace):
    """Vectors, compared by their cosine."""

    units: Singles

    def key(self, solution: Any) -> Hashable:
        if not _is_vector(solution):
            raise _mixed(solution, "vectors")
        return blake2b(np.asarray(solution, dtype=np.float32).tobytes(), digest_size=16).digest()

    def take_in(self, solutions: list[Any]) -> None:
        if len({len(each) for each in solutions + self.solutions[:1]}) > 1:
            raise InputError("The solutions are vectors of different lengths. Embed them alike.")
        self.add_vectors(np.array(solutions, dtype=np.float32))

    def add_vectors(self, vectors: Singles) -> None:
        """Append the vectors of some new solutions."""
        if not np.isfinite(vectors).all():
            raise InputError("A solution's vector has a missing or infinite number. Correct it.")
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        units = (vectors / np.where(norms > 0, norms, 1)).astype(np.float32)
        self.units = np.vstack([self.units, units]) if self.solutions else units

    def of_pairs(self, first: Ints, second: Ints) -> Floats:
        return np.einsum("ij,ij->i", self.units[first], self.units[second]).clip(max=1)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return np.where(rows[:, None] == columns, 1.0, self.units[rows] @ self.units[columns].T)

    def chance(self, numbers: Ints) -> float:
        shares = np.bincount(numbers, minlength=len(self.units)) / len(numbers)
        return float(np.sum((shares @ self.units) ** 2))


class Texts(Vectors):
    """Texts, compared by the cosine of their embeddings."""

    def __init__(self, model: SentenceModel) -> None:
        super().__init__()
        self.model = model
        self._details: list[_Details] = []

    def key(self, solution: Any) -> Hashable:
        if not isinstance(solution, str):
            raise _mixed(solution, "texts")
        return solution

    def take_in(self, solutions: list[Any]) -> None:
        self.add_vectors(self.model.embedded(solutions))
        self._details += map(_Details.of, solutions)

    def differ_in_detail(self, first: Ints, second: Ints) -> Mask:
        pairs = ((self._details[a], self._details[b]) for a, b in zip(first, second, strict=True))
        return np.array([a.contradict(b) for a, b in pairs], dtype=bool)


class _Details(NamedTuple):
    """What a model overlooks. To it, "30 days" is much like "14 days", and "can" like "cannot"."""

    text: str
    figures: frozenset[str]
    denied: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "_Details":
        return cls(text, frozenset(_FIGURE.findall(text)), frozenset(_DENIED.findall(text.lower())))

    def contradict(self, other: "_Details") -> bool:
        if self.figures - other.figures and other.figures - self.figures:
            return True
        return self._deny(other) or other._deny(self)

    def _deny(self, other: "_Details") -> bool:
        """Say whether this text denies a word that the other affirms, or ends in a denial."""
        denied = self.denied - other.denied
        return bool(denied and denied & {"", *_WORD.findall(other.text.lower())})


class LabelSets(SolutionSpace):
    """Sets of labels, compared by Jaccard's index: what they share, over what either has."""

    def key(self, solution: Any) -> Hashable:
        if not isinstance(solution, Set | list | tuple | np.ndarray):
            raise _mixed(solution, "sets")
        return tuple(sorted(set(map(str, solution))))

    def take_in(self, solutions: list[Any]) -> None:
        sets = [set(map(str, each)) for each in self.solutions + solutions]
        self._sizes = np.array([len(each) for each in sets])
        labels, columns = np.unique([label for each in sets for label in each], return_inverse=True)
        rows = np.repeat(np.arange(len(sets)), self._sizes)
        self._members = csr_array((np.ones(len(rows)), (rows, columns)), (len(sets), len(labels)))

    def of_pairs(self, first: Ints, second: Ints) -> Floats:
        shared = self._members[first].multiply(self._members[second]).sum(axis=1)
        return shared / (self._sizes[first] + self._sizes[second] - shared)


class ByFunction(SolutionSpace):
    """Anything, compared by the user's function of a proposed solution and the true one."""

    def __init__(self, function: SolutionSimilarity) -> None:
        super().__init__()
        self._function = function
        self._known: dict[tuple[int, int], float] = {}

    def key(self, solution: Any) -> Hashable:
        try:
            return hash(solution), solution
        except TypeError:
            return id(solution)  # It stays in ``solutions``, so no other gets this id.

    def in_order(self, keys: list[Any]) -> list[Any]:
        return keys  # Nothing is known of how to sort them.

    def take_in(self, solutions: list[Any]) -> None:
        """The function needs nothing prepared."""

    def of_pairs(self, first: Ints, second: Ints) -> Floats:
        if len(self._known) > _PAIRS_REMEMBERED:
            self._known = {}
        known, pairs = self._known, list(zip(first.tolist(), second.tolist(), strict=True))
        unknown = sorted(set(pairs).difference(known), key=itemgetter(1))
        for true, new in groupby(unknown, itemgetter(1)):
            asked = list(new)
            proposed = [self.solutions[number] for number, _ in asked]
            values = values_of(self._function, proposed, [self.solutions[true]])[0]
            if len(wrong := values[~(np.abs(values) <= 1 + _ROUNDING)]):
                raise InputError(
                    "solution_similarity must return a number from -1 to 1, where 1 is the same, "
                    f"but it returned {wrong[0]:g}."
                )
            known.update(zip(asked, np.minimum(values, 1).tolist(), strict=True))
        return np.array([known[pair] for pair in pairs])


def space_for(solutions: Iterable[Any], model: GivenModel | None) -> SolutionSpace:
    """Return an empty space that suits some solutions. ``model`` is for texts."""
    first = next(iter(solutions))
    if isinstance(first, str):
        return Texts(SentenceModel.chosen(model))
    if _is_vector(first):
        return Vectors()
    if isinstance(first, Set | list | tuple | np.ndarray):
        return LabelSets()
    raise InputError(
        f"Solutions with a similarity are texts, vectors or sets, and not {first!r:.60}. For "
        "numbers use the task regression; for anything else give solution_similarity=function."
    )


def _is_vector(solution: Any) -> bool:
    is_sequence = isinstance(solution, list | tuple | np.ndarray) and len(solution) > 0
    return is_sequence and np.ndim(solution) == 1 and np.asarray(solution).dtype.kind in "biuf"


def _mixed(solution: Any, others: str) -> InputError:
    return InputError(f"The solutions are {others}, but one is {solution!r:.60}. Make them alike.")
