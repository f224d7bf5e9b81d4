"""How often copies and doubtful columns are reported: on data as it is, and with faults planted."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from cbr.arrays import Array, Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.table import Table
from cbr.checks import GROUP, ID, LEAK, column_findings
from cbr.checks.copies import copies, default_within, identical, near_copies
from cbr.runtime.runner import Workers
from cbr.solutions import REGRESSION
from metacase.retain.datasets import DataSet, shuffled_rows
from studies.output import Output
from studies.running import run_each

_PLANTED = "planted"  # A name that hints at nothing.
_FEWEST_ROWS, _MOST_ROWS = 100, 1000
_RECORDS, _TIMES = 200, 4
_PATIENTS, _VISITS = 60, 8
_FOUND = 0.9  # Planted copies are found if this share of their pairs is joined.

Row = dict[str, Any]


def _joined(groups: Ints) -> int:
    return len(groups) - len(np.unique(groups))


def _as_it_is(cases: CaseBase) -> Row:
    exact, near, findings = copies(cases), near_copies(cases), column_findings(cases)
    return {
        "cases": len(cases),
        "identical": _joined(identical(cases)),
        "copies": _joined(exact),
        "near-copies": _joined(near) - _joined(exact),
        "within": default_within(cases),
        "largest group": np.bincount(near).max(),
    } | {
        kind: ", ".join(each.column for each in findings if each.kind == kind)
        for kind in (LEAK, ID, GROUP)
    }


def _with_column(cases: CaseBase, column: Array) -> CaseBase:
    frame = cases.table.decoded().assign(**{_PLANTED: column})
    return CaseBase(frame, cases.labels, task=cases.task)


def _repeated(cases: CaseBase, rows: Ints, jitter: float, random: Generator) -> CaseBase:
    """Return these rows, with noise of so many standard deviations in each number."""
    table = cases.table
    spreads: Floats = np.nan_to_num(pd.DataFrame(table.values).std().to_numpy()) * ~table.nominal
    values = table.values[rows] + jitter * spreads * random.normal(size=(len(rows), len(spreads)))
    return CaseBase(Table(values, table.schema), cases.labels[rows], task=cases.task)


def _leaks(cases: CaseBase, random: Generator) -> Iterator[tuple[str, Array]]:
    targets, size = cases.targets, len(cases)
    if cases.task == REGRESSION:
        yield "the target in other units", 1.8 * targets + 32
        yield "the target with 5% noise", targets + 0.05 * targets.std() * random.normal(size=size)
        return
    classes = len(cases.classes)
    for percent in (0, 2, 5):
        is_wrong = random.random(size) < percent / 100
        codes = (cases.codes + is_wrong * random.integers(1, classes, size)) % classes
        yield f"the label, {percent}% wrong", codes.astype(str)
    yield "the label plus noise of 0.2", targets + 0.2 * random.normal(size=size)
    if classes == 2:
        yield "missing for one class", np.where(targets == 0, np.nan, random.normal(size=size))


def _ids(cases: CaseBase, random: Generator) -> Iterator[tuple[str, Array]]:
    size = len(cases)
    by_solution = np.argsort(np.argsort(cases.targets, kind="stable"))
    yield "a shuffled counter", random.permutation(size)
    yield "a sorted counter with gaps", np.sort(random.permutation(3 * size)[:size])[by_solution]
    yield "a code of 8 digits", random.integers(10**7, 10**8, size)
    yield "a surname", random.integers(0, size, size).astype(str)


def _groups(cases: CaseBase, random: Generator) -> Iterator[tuple[str, CaseBase]]:
    """Make patients of some records, each with several noisy visits and the record's solution."""
    patients = np.repeat(np.arange(_PATIENTS), _VISITS)
    visits = _repeated(cases, patients, 0.5, random)
    yield "patients as text", _with_column(visits, patients.astype(str))
    yield "patients as numbers", _with_column(visits, patients)
    if cases.task == REGRESSION or cases.table.nominal.all():
        return
    # Each of ten machines shifts the measurements, in its own way for each class.
    machines, table = random.integers(0, 10, len(cases)), cases.table
    spreads = np.nan_to_num(pd.DataFrame(table.values).std().to_numpy()) * ~table.nominal
    shifts = random.normal(size=(10, len(cases.classes), len(spreads))) * spreads
    shifted = Table(table.values + shifts[machines, cases.codes], table.schema)
    yield "ten machines as numbers", _with_column(CaseBase(shifted, cases.labels), machines)


def _pairs(*keys: Ints) -> int:
    sizes = np.unique(np.column_stack(keys), axis=0, return_counts=True)[1]
    return int(np.sum(sizes * (sizes - 1) // 2))


def _planted_copies(cases: CaseBase, random: Generator) -> Iterator[Row]:
    records = np.unique(identical(cases))[:_RECORDS]
    for share, copied in (("all", records), ("a tenth", records[: max(1, len(records) // 10)])):
        rows = np.concatenate([records, np.repeat(copied, _TIMES - 1)])
        for jitter in (0,) if cases.table.nominal.all() else (0, 0.01, 0.05):
            groups = near_copies(_repeated(cases, rows, jitter, random))
            found = _pairs(groups, rows) >= _FOUND * _pairs(rows)
            yield {"kind": "copies", "fault": f"{share}, jitter {jitter:g}", "found": found}


def _planted(cases: CaseBase, seed: int) -> Iterator[Row]:
    if len(cases) < _FEWEST_ROWS:
        return
    random = np.random.default_rng(seed)
    cases = cases.take(shuffled_rows(len(cases), seed, _MOST_ROWS))
    makers: dict[str, Callable[[CaseBase, Generator], Iterator[tuple[str, Array]]]]
    makers = {LEAK: _leaks, ID: _ids}
    faults = [
        (kind, fault, _with_column(cases, column))
        for kind, maker in makers.items()
        for fault, column in maker(cases, random)
    ]
    faults += [(GROUP, fault, faulty) for fault, faulty in _groups(cases, random)]
    for kind, fault, faulty in faults:
        found = (_PLANTED, kind) in [(each.column, each.kind) for each in column_findings(faulty)]
        yield {"kind": kind, "fault": fault, "found": found}
    yield from _planted_copies(cases, random)


def _on_dataset(seed: int, dataset: DataSet) -> tuple[Row, list[Row]]:
    cases = dataset.load()
    return _as_it_is(cases), list(_planted(cases, seed))


def run_cautions(output: Output, sets: list[DataSet], seed: int, workers: Workers) -> None:
    """Write what is reported on each data set, and how many planted faults are found.

    The constants were set on the even half of the families, in the order of their names.
    """
    families = sorted({each.family for each in sets})
    half = {each.name: ("even", "odd")[families.index(each.family) % 2] for each in sets}
    run = run_each(partial(_on_dataset, seed), sets, label="cautions", workers=workers)
    output.failures(run)
    plain = pd.DataFrame(
        [{"dataset": name, "half": half[name], **row} for name, (row, _) in run.results.items()]
    )
    output.table("cautions_by_dataset", None, plain)
    fired = plain[["identical", "copies", "near-copies", LEAK, ID, GROUP]].astype(bool)
    counts = fired.assign(sets=1).groupby(plain["half"]).sum()
    output.table("cautions", "Data sets, as they are, in which each is reported", counts)
    planted = pd.DataFrame(
        [
            {"dataset": name, "half": half[name], **row}
            for name, (_, rows) in run.results.items()
            for row in rows
        ]
    )
    if len(planted):
        output.table("planted_by_dataset", None, planted)
        found = planted.groupby(["kind", "fault", "half"])["found"]
        shares = found.sum().astype(str) + " of " + found.size().astype(str)
        output.table("planted", "Planted faults that are found", shares.unstack())
