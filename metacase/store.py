"""The meta-case base, and the versioned JSON file that holds it."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.errors import InputError
from cbr.storage import write_atomically

FORMAT, VERSION = "metacbr meta-case base", 1
SHIPPED = Path(__file__).with_name("data")

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class MetaCase:
    """One case base: what it is like, and what each editor (or other choice) made of it."""

    dataset: str
    family: str
    split: int  # The seed that drew this case base from the data set.
    features: Mapping[str, float]
    outcomes: Mapping[str, Mapping[str, float]]  # choice -> figure -> value
    task: str = "classification"
    metric: str = "heom"
    k: int = 3
    cases: int = 0
    attributes: int = 0
    fingerprint: str = ""  # Tells whether a file is still the data that this was made from.

    @property
    def key(self) -> tuple[object, ...]:
        """What two meta-cases share when they describe the same case base."""
        return (self.fingerprint or self.dataset, self.split, self.task, self.metric, self.k)


@dataclass(frozen=True)
class MetaCaseBase:
    """Meta-cases, and the tables of them that selectors work on."""

    cases: tuple[MetaCase, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)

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

    @cached_property
    def choices(self) -> list[str]:
        """The editors, or other choices, that some meta-case has an outcome for."""
        return list(dict.fromkeys(name for case in self.cases for name in case.outcomes))

    def outcomes(self, figure: str) -> pd.DataFrame:
        """Return one figure for each meta-case and choice; NaN where the choice was not run."""
        if figure not in self._tables:
            rows = [
                [case.outcomes.get(name, {}).get(figure, math.nan) for name in self.choices]
                for case in self.cases
            ]
            self._tables[figure] = pd.DataFrame(rows, columns=self.choices, dtype=float)
        return self._tables[figure].copy()

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def where(self, wanted: Callable[[MetaCase], bool]) -> "MetaCaseBase":
        """Return the meta-cases that pass a test."""
        return replace(self, cases=tuple(filter(wanted, self.cases)))

    def merged(self, new: Iterable[MetaCase]) -> "MetaCaseBase":
        """Return these and the new meta-cases. One of the same case base gains the new outcomes."""
        cases = {case.key: case for case in self.cases}
        for case in new:
            old = cases.get(case.key, case)
            features, outcomes = {**old.features, **case.features}, dict(old.outcomes)
            for name, figures in case.outcomes.items():
                outcomes[name] = {**outcomes.get(name, {}), **figures}
            cases[case.key] = replace(old, features=features, outcomes=outcomes)
        return replace(self, cases=tuple(cases.values()))

    def save(self, path: FilePath) -> None:
        """Write the file, atomically, with one meta-case on each line."""
        figures = list(
            dict.fromkeys(
                name for case in self.cases for each in case.outcomes.values() for name in each
            )
        )
        head = {"format": FORMAT, "version": VERSION, "settings": self.settings, "figures": figures}
        lines = ",\n".join(_dumps(_to_record(case, figures)) for case in self.cases)
        write_atomically(path, f'{_dumps(head)[:-1]},"cases":[\n{lines}\n]}}\n'.encode())

    @classmethod
    def load(cls, path: FilePath) -> "MetaCaseBase":
        """Read a file that ``save`` wrote."""
        try:
            content = json.loads(Path(path).read_bytes())
            if content["format"] != FORMAT:
                raise ValueError("it has another format")
            if content["version"] > VERSION:
                raise InputError(
                    f"{path} is a meta-case base of version {content['version']}, and this "
                    f"metacbr reads up to {VERSION}. Upgrade metacbr."
                )
            cases = tuple(_from_record(record, content["figures"]) for record in content["cases"])
            return cls(cases, dict(content["settings"]))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{path} is not a meta-case base, or is damaged ({type(error).__name__}: "
                f"{error}). Make one with `metacbr learn`."
            ) from error


@cache
def shipped(name: str) -> MetaCaseBase:
    """Return one of the meta-case bases inside the package."""
    return MetaCaseBase.load(SHIPPED / f"{name}.json")


def resolve(meta: Any, task: str) -> MetaCaseBase:
    """Return a task's meta-cases from None or ``"shipped"``, a path, a base, or a list of these."""
    cases: list[MetaCase] = []
    for source in meta if isinstance(meta, list | tuple) else [meta]:
        if source is None or source == "shipped":
            source = shipped(task)
        base = source if isinstance(source, MetaCaseBase) else MetaCaseBase.load(source)
        cases += [case for case in base.cases if case.task == task and case.outcomes]
    if not cases:
        raise InputError(
            f"The meta-case base has nothing on {task}. Add to it with `metacbr learn`."
        )
    return MetaCaseBase(tuple(cases))


def add_to_file(path: FilePath, new: Iterable[MetaCase], **settings: Any) -> MetaCaseBase:
    """Merge meta-cases into a file, which need not exist, safely beside other writers."""
    from filelock import FileLock

    target = Path(path).resolve()
    try:
        with FileLock(target.with_name(f".{target.name}.lock")):
            base = MetaCaseBase.load(path) if target.exists() else MetaCaseBase()
            # Sorted, so that the file does not depend on which job finished first.
            cases = sorted(base.merged(new).cases, key=lambda case: (case.dataset, case.split))
            base = MetaCaseBase(tuple(cases), {**base.settings, **settings})
            base.save(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return base


def _dumps(content: Any) -> str:
    return json.dumps(content, allow_nan=False, separators=(",", ":"))


def _stored(value: float) -> float | str | None:
    """JSON has neither NaN nor infinity."""
    if math.isnan(value):
        return None
    return str(value) if math.isinf(value) else float(value)


def _number(value: float | str | None) -> float:
    return math.nan if value is None else float(value)


def _to_record(case: MetaCase, figures: list[str]) -> dict[str, Any]:
    record = asdict(replace(case, features={}, outcomes={}))
    record["features"] = {name: _stored(value) for name, value in case.features.items()}
    record["outcomes"] = {
        name: [_stored(outcome.get(figure, math.nan)) for figure in figures]
        for name, outcome in case.outcomes.items()
    }
    return record


def _from_record(record: dict[str, Any], figures: list[str]) -> MetaCase:
    features = {name: _number(value) for name, value in record["features"].items()}
    outcomes = {
        name: {
            figure: float(value)
            for figure, value in zip(figures, values, strict=True)
            if value is not None
        }
        for name, values in record["outcomes"].items()
    }
    return MetaCase(**{**record, "features": features, "outcomes": outcomes})
