"""Meta-cases, and the tables of them that selectors work on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Mask
from cbr.runtime.storage import FilePath, write_atomically
from metacase.base import file_format
from metacase.base.migrations import Document
from metacase.candidates import Candidate, as_index

Outcome = Mapping[str, float]  # By figure: deleted, accuracy, balanced_accuracy and seconds.


@dataclass(frozen=True, kw_only=True)
class MetaCase:
    """One case base: what it is like, and what each candidate made of it."""

    dataset: str
    family: str
    split: int  # The seed that drew this case base from the data set.
    features: Mapping[str, float] = field(default_factory=dict)
    results: Mapping[Candidate, Outcome] = field(default_factory=dict)
    task: str = "classification"
    metric: str = "heom"
    k: int = 3
    cases: int = 0
    attributes: int = 0
    fingerprint: str = ""  # Tells whether a file is still the data that this was made from.
    judged_by: str = ""  # The estimator or class weights behind the accuracies, if any.
    # By candidate or measure: a hash of the data, the seed and the code that made its figures.
    digests: Mapping[Candidate | str, str] = field(default_factory=dict)

    @property
    def key(self) -> tuple[object, ...]:
        """What two meta-cases share when they describe the same case base."""
        data = self.fingerprint or self.dataset
        return (data, self.split, self.task, self.metric, self.k, self.judged_by)

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """The results under the candidates' names, for reading."""
        named: dict[str, Outcome] = {}
        for candidate, outcome in self.results.items():
            named.setdefault(str(candidate), outcome)
        return named


@dataclass(frozen=True)
class MetaCaseBase:
    """Meta-cases, and the settings of ``learn`` that made them."""

    cases: tuple[MetaCase, ...] = ()
    settings: Mapping[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cases)

    def __repr__(self) -> str:
        return f"<MetaCaseBase: {len(self)} meta-cases, {len(self.choices)} editors>"

    @cached_property
    def features(self) -> pd.DataFrame:
        """One row for each meta-case. An undefined value is NaN."""
        return pd.DataFrame([dict(case.features) for case in self.cases], dtype=float)

    @cached_property
    def families(self) -> Array:
        """Each meta-case's family: related data sets, to be kept on one side of any split."""
        return np.array([case.family for case in self.cases], dtype=object)

    @cached_property
    def datasets(self) -> Array:
        """Each meta-case's data set."""
        return np.array([case.dataset for case in self.cases], dtype=object)

    @property
    def candidates(self) -> list[Candidate]:
        """The candidates that some meta-case has an outcome for."""
        return list(self._by_candidate)

    @property
    def choices(self) -> list[str]:
        """The names of the candidates, for reading."""
        return list(dict.fromkeys(map(str, self.candidates)))

    def outcomes(self, figure: str) -> pd.DataFrame:
        """Return one figure by meta-case and by name, for reading. NaN was not run."""
        named = {str(candidate): candidate for candidate in reversed(self.candidates)}
        table = self.history([named[name] for name in self.choices], figure)
        return table.set_axis(self.choices, axis=1)

    def history(self, candidates: Sequence[Candidate], figure: str) -> pd.DataFrame:
        """Return one figure by meta-case and candidate. NaN was not run.

        Where a candidate was not run itself, its closest relative that was stands in.
        """
        table = np.full((len(self), len(candidates)), np.nan)
        for column, candidate in zip(table.T, candidates, strict=True):
            for relative in self._relatives(candidate):
                is_wanted = np.isnan(column)
                if (
                    candidate.keep and not relative.keep
                ):  # A size that a curve lacks was out of reach.
                    is_wanted &= ~self._has_curve(candidate)
                np.copyto(column, self._column(relative, figure), where=is_wanted)
                if not np.isnan(column).any():
                    break
        return pd.DataFrame(table, columns=as_index(candidates))

    def knows(self, candidate: Candidate) -> bool:
        """Say whether some meta-case has an outcome for a candidate, or for a relative."""
        return bool(self._relatives(candidate))

    def where(self, wanted: Callable[[MetaCase], bool]) -> "MetaCaseBase":
        """Return the meta-cases that pass a test."""
        return replace(self, cases=tuple(filter(wanted, self.cases)))

    def merged(self, new: Iterable[MetaCase]) -> "MetaCaseBase":
        """Return these and the new meta-cases. One of the same case base gains the new outcomes."""
        cases = {case.key: case for case in self.cases}
        for case in new:
            old = cases.get(case.key, case)
            results = dict(old.results)
            for candidate, outcome in case.results.items():
                results[candidate] = {**results.get(candidate, {}), **outcome}
            features = {**old.features, **case.features}
            digests = {**old.digests, **case.digests}
            cases[case.key] = replace(old, features=features, results=results, digests=digests)
        return replace(self, cases=tuple(cases.values()))

    def save(self, path: FilePath) -> None:
        """Write the file, atomically."""
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        """Return the file's content."""
        return file_format.to_bytes(self.to_document())

    def to_document(self) -> Document:
        """Return what the file holds."""
        return file_format.encode(list(map(vars, self.cases)), self.settings)

    @classmethod
    def from_document(cls, document: Document) -> "MetaCaseBase":
        """Undo ``to_document``."""
        cases = tuple(MetaCase(**fields) for fields in file_format.decode(document))
        return cls(cases, dict(document["settings"]))

    @classmethod
    def load(cls, path: FilePath) -> "MetaCaseBase":
        """Read a file that ``save`` wrote, in this release or an earlier one."""
        with file_format.opened(path) as document:
            return cls.from_document(document)

    @cached_property
    def _by_candidate(self) -> dict[Candidate, dict[int, Outcome]]:
        outcomes: dict[Candidate, dict[int, Outcome]] = {}
        for row, case in enumerate(self.cases):
            for candidate, outcome in case.results.items():
                outcomes.setdefault(candidate, {})[row] = outcome
        return outcomes

    @cached_property
    def _by_kind(self) -> dict[object, list[Candidate]]:
        by_kind: dict[object, list[Candidate]] = {}
        for candidate in self.candidates:
            by_kind.setdefault(_kind(candidate), []).append(candidate)
        return by_kind

    @cached_property
    def _columns(self) -> dict[tuple[Candidate, str], Floats]:
        return {}

    def _column(self, candidate: Candidate, figure: str) -> Floats:
        if (candidate, figure) not in self._columns:
            outcomes, column = self._by_candidate[candidate], np.full(len(self), np.nan)
            column[list(outcomes)] = [each.get(figure, np.nan) for each in outcomes.values()]
            self._columns[candidate, figure] = column
        return self._columns[candidate, figure]

    def _has_curve(self, candidate: Candidate) -> Mask:
        """Say which meta-cases ran the candidate's editor at several sizes."""
        sized = [each for each in self._by_kind[_kind(candidate)] if each.keep]
        counts = sum(
            (~np.isnan(self._column(each, "deleted")) for each in sized), np.zeros(len(self))
        )
        return counts > 1

    def _relatives(self, candidate: Candidate) -> list[Candidate]:
        """Return those of its kind, and of about its size or of none, the most alike first."""

        def unlikeness(other: Candidate) -> tuple[int, ...]:
            return (
                other.keep is None,
                other.reasoner.needs_saving != candidate.reasoner.needs_saving,
                abs(other.k - candidate.k),
                other.reasoner.vote != candidate.reasoner.vote,
            )

        kind = self._by_kind.get(_kind(candidate), [])
        sizes = [each.keep for each in kind if each.keep]
        size = candidate.keep
        if size and len(set(sizes)) > 1:  # The nearest point of a curve stands for any size.
            size = min(sizes, key=lambda other: abs(np.log(other / (candidate.keep or 1))))
        return sorted((each for each in kind if each.keep in (size, None)), key=unlikeness)


def _kind(candidate: Candidate) -> tuple[object, ...]:
    """Return what two candidates must share for one's outcomes to stand for the other's."""
    return candidate.editor, candidate.similarity, candidate.recent
