"""Measures of a case base, as a table."""

import math
from collections.abc import Iterable

import pandas as pd

from cbr.cases.casebase import CaseBase, check_case_base
from cbr.errors import InputError, unknown, whole_number
from cbr.solutions import CLASSIFICATION
from complexity.registry import (
    DEFAULTS,
    MEASURES,
    Measure,
    MeasureError,
    measure_named,
    measures_for,
)
from complexity.subject import Subject, Undefined

OVERLAPS = ("interval", "shared")


def describe(
    cases: CaseBase,
    measures: Iterable[str] | str | None = None,
    random_state: int = 0,
    *,
    overlap: str = "interval",
    thresholds: tuple[float, float] = (0.8, 0.9),
) -> pd.DataFrame:
    """Return the table of ``metacbr.describe``, without what it takes a meta-case base to say."""
    check_cases(cases)
    if overlap not in OVERLAPS:
        raise unknown("overlap mode", overlap, OVERLAPS)
    if measures is None:
        measures = DEFAULTS[cases.task]
    elif isinstance(measures, str):
        measures = measures_for(cases.task) if measures == "all" else [measures]
    wanted = {each.key: each for each in (measure_named(key, cases.task) for key in measures)}
    subject = Subject(cases, whole_number("random_state", random_state, 0), overlap, thresholds)
    rows = []
    for each in wanted.values():
        try:
            value, note = _evaluate(each, subject)
        except MeasureError as error:
            if len(wanted) == 1:
                raise
            value, note = math.nan, f"undefined: {error}"
        rows.append((each.key, value, each.name, each.task, each.harder, note, each.range))
    columns = ["measure", "value", "name", "task", "harder", "note", "range"]
    table = pd.DataFrame(rows, columns=columns).set_index("measure")
    table.attrs["metric"] = cases.metric
    table.attrs["warnings"] = list(MEASURES.failures.values())
    return table


def list_measures(task: str = CLASSIFICATION) -> pd.DataFrame:
    """Return every measure for a task: its name, range, which way is harder, and if a default."""
    rows = [
        (each.key, each.name, each.range, each.harder, each.key in DEFAULTS[task])
        for each in measures_for(task).values()
    ]
    columns = ["measure", "name", "range", "harder", "default"]
    return pd.DataFrame(rows, columns=columns).set_index("measure")


def check_cases(cases: CaseBase) -> None:
    """Refuse what is not a case base of at least two cases."""
    check_case_base(cases)
    if len(cases) < 2:
        raise InputError("There is only 1 sample with a label, and at least two are needed.")


def _evaluate(measure: Measure, subject: Subject) -> tuple[float, str]:
    subject.notes = [measure.convention] if measure.convention else []
    try:
        value = float(measure.function(subject))
    except Undefined as reason:
        return math.nan, f"undefined: {reason}"
    if math.isnan(value):
        return value, "undefined: the measure has no value for these cases"
    if math.isinf(value) and not any(note.startswith("infinite") for note in subject.notes):
        subject.notes.append("infinite")
    return value, "; ".join(dict.fromkeys(subject.notes))
