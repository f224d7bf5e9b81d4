"""Which case bases can be maintained, advised on or audited."""

from collections.abc import Collection

import numpy as np

from cbr.cases.casebase import CaseBase, check_case_base
from cbr.errors import InputError
from cbr.solutions import SCALAR_TASKS


def check_usable(cases: CaseBase, least: int = 2, tasks: Collection[str] = SCALAR_TASKS) -> None:
    """Refuse what has nothing to tell apart: one class, a constant target, or too few cases."""
    check_case_base(cases)
    where = f"{cases.origin.file}: " if cases.origin else ""
    target = f"The target {cases.origin.target!r}" if cases.origin else "The target"
    if cases.task not in tasks:
        raise InputError(
            f"{where}This is for the tasks {', '.join(tasks)}, and {cases.solutions.limitation}."
        )
    if cases.solutions.are_present and np.ptp(cases.targets) == 0:
        fault = cases.solutions.if_all_alike
        raise InputError(
            f"{where}{target} {fault} ({cases.labels[0]}), so there is nothing to tell apart. "
            "Choose another target, or add other cases."
        )
    if len(cases) < least:
        raise InputError(f"{where}There are {len(cases)} cases, and at least {least} are needed.")
