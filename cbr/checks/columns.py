"""Data checks on the columns: what is found of each, and in what words."""

import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.checks.groups import Grouping, groupings, owes_it_to_copies
from cbr.checks.ids import acts_as_id
from cbr.checks.leaks import leaks
from cbr.checks.sample import SAMPLE_SIZE, Sample, shuffled_records

LEAK, ID, GROUP = "leak", "id", "group"
_FEWEST_RECORDS = 20
_MOST_LEAKS, _MOST_IDS = 3, 2  # And one group, since only one can be given.

_LEAK = (
    "Column {name!r} gives the answer away: alone, it nearly always tells the {solution}. Unless "
    "it is known before the {solution} is, give --ignore {word} (in Python, leave it out of X)."
)
_ID = (
    "Column {name!r} acts as an id: few cases share a value, so it names them and says nothing of "
    "new ones. Give --id {word} or --ignore {word} (in Python, leave it out of X, and pass it as "
    "ids= if you like)."
)
_OR_TIME = " If it is a time, give --time {word} (times=)."
_GROUP = (
    "Column {name!r} looks like a group, such as a patient or a machine: {sign}, so shuffled folds "
    "are optimistic. If new cases will come from new groups, give --group {word} (in Python, move "
    "it from X to groups=)."
)
_ALIKE = "cases that share a value are near each other"
_ONE_SOLUTION = "cases that share a value share their {solution}"


@dataclass(frozen=True)
class Finding:
    """A caution about one column. ``kind`` is ``"leak"``, ``"id"`` or ``"group"``."""

    column: str
    kind: str
    sentence: str


def column_findings(cases: CaseBase) -> list[Finding]:
    """Return at most three leaks, one group and two ids, in that order, and a column only once.

    They are judged on samples of 1,000 records, in which copies count once. An attribute of weight
    0 is passed over.
    """
    columns = np.flatnonzero(cases.weights > 0).tolist()
    if not columns or len(records := shuffled_records(cases)) < _FEWEST_RECORDS:
        return []
    sample = Sample(cases, records[:SAMPLE_SIZE])
    if len(columns) == 1:
        return [_finding(cases, at, LEAK, _LEAK) for at in leaks(sample, columns, [])]
    ids = [at for at in columns if acts_as_id(cases, records, sample, at)]
    possible = groupings(cases, records, sample, columns)
    pure = [each.at for each in possible if each.has_one_solution() and _fits_groups(cases, each)]
    leaking = leaks(sample, [at for at in columns if at not in ids + pure], ids + pure)

    group, sign = None, _ONE_SOLUTION if pure else _ALIKE
    if cases.groups is None:
        group = pure[0] if pure else _optimistic_group(cases, records, possible, leaking, ids)
    findings = [_finding(cases, at, LEAK, _LEAK) for at in leaking if at != group][:_MOST_LEAKS]
    if group is not None:
        findings.append(_finding(cases, group, GROUP, _GROUP.replace("{sign}", sign)))
    for at in [at for at in ids if at != group][:_MOST_IDS]:
        could_be_time = cases.times is None and not sample.nominal[at]
        findings.append(_finding(cases, at, ID, _ID + _OR_TIME if could_be_time else _ID))
    return findings


def _optimistic_group(
    cases: CaseBase, records: Ints, possible: list[Grouping], leaking: list[int], ids: list[int]
) -> int | None:
    set_aside = leaking + ids
    for each in possible:
        # A leak with many values may be patients who are numbered class by class.
        if each.at in leaking and not each.has_many_groups():
            continue
        if each.is_optimistic(set_aside) and not owes_it_to_copies(
            cases, records, each.at, set_aside
        ):
            return each.at
    return None


def _fits_groups(cases: CaseBase, grouping: Grouping) -> bool:
    """Say whether its values lie within the user's groups, if any. What cuts across can leak."""
    if cases.groups is None:
        return True
    given = pd.Series(cases.groups[grouping.sample.rows])
    return bool(given.groupby(grouping.sample.codes(grouping.at)).nunique().median() <= 1)


def _finding(cases: CaseBase, at: int, kind: str, template: str) -> Finding:
    name = cases.table.names[at]
    sentence = template.format(name=name, word=shlex.quote(name), solution=cases.solutions.noun)
    return Finding(column=name, kind=kind, sentence=sentence)
