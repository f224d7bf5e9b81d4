"""Outcomes kept between runs, under keys that change with the data, the settings and the code."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

import cbr
import maintenance
import metacase
from cbr.cases.casebase import Split
from cbr.errors import InputError
from cbr.runtime.plugins import code_digest
from cbr.runtime.storage import write_atomically
from metacase.base.metacases import Outcome
from metacase.candidates import Candidate
from metacase.retain.learning import Protocol
from metacase.retain.reuse import code_of

FORMAT, VERSION = "metacbr comparison", 1
_PROBES = 8  # Queries whose distances stand for a built-in or learned metric.

Saved = dict[str, list[Outcome]]  # One outcome for each split, by key.


@dataclass(frozen=True)
class Store:
    """A folder with one file for each data set. With no folder, nothing is kept."""

    folder: Path | None

    def load(self, dataset: str) -> Saved:
        """Return what is saved of a data set. A file that is damaged or newer holds nothing."""
        if self.folder is None:
            return {}
        try:
            document = json.loads(_file(self.folder, dataset).read_bytes())
            is_known = (document["format"], document["version"]) == (FORMAT, VERSION)
            return dict(document["outcomes"]) if is_known else {}
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    def add(self, dataset: str, new: Mapping[str, list[Outcome]]) -> None:
        """Save more outcomes of a data set."""
        if self.folder is not None and new:
            about = {"format": FORMAT, "version": VERSION, "dataset": dataset}
            document = about | {"outcomes": {**self.load(dataset), **new}}
            write_atomically(_file(self.folder, dataset), json.dumps(document).encode())

    def prepare(self) -> None:
        """Make the folder."""
        try:
            if self.folder is not None:
                self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make {self.folder}: {error.strerror}. Choose another folder."
            ) from error


def _file(folder: Path, dataset: str) -> Path:
    return folder / f"{key_of(dataset)}.json"


def key_of(*parts: object) -> str:
    """Return a short hash of some values' text."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def key_of_method(candidate: Candidate, protocol: Protocol) -> str:
    """Return the half of a key that says what is run, and how."""
    code = code_digest(*code_of(candidate.build(protocol.seed)))
    return key_of(protocol, replace(candidate, label=""), _our_code(), code)


def key_of_data(splits: Sequence[Split]) -> str:
    """Return the half of a key that says what the editors are given, and are scored on."""
    digest = hashlib.sha256()
    for split in splits:
        base, everyone = split.base, np.arange(len(split.base))
        probes = everyone[:_PROBES] if base.measures_values else everyone
        numbers = base.values, base.weights, base.table.nominal, base.distances(probes, everyone)
        for array in (*numbers, split.queries, split.truth):
            digest.update(np.ascontiguousarray(array).tobytes())
        texts = base.labels, split.held_out.labels, base.ids, base.groups, base.times
        spelled = [None if each is None else each.tolist() for each in texts]
        digest.update(ascii([base.task, base.metric, base.tolerance, spelled]).encode())
    return digest.hexdigest()


@cache
def _our_code() -> str:
    """Return a hash of the engine, the built-in editors, and what scores them."""
    folders = [Path(package.__path__[0]) for package in (cbr, maintenance, metacase)]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
