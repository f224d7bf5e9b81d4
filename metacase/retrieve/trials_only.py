"""Choosing for a task that no meta-case base knows."""

from dataclasses import replace

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from maintenance.irreplaceable import irreplaceable
from maintenance.specs import EditorSpec
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import Candidate
from metacase.careful import at_every_size
from metacase.options import Options
from metacase.retrieve.advice import Advice
from metacase.retrieve.pool import pool_for
from metacase.retrieve.selector import Selector

EXEMPLARS = EditorSpec("exemplars")


class TrialsOnly(Selector):
    """Its meta-case base is empty, so every candidate is tried."""

    def __init__(self, cases: CaseBase, options: Options) -> None:
        meta, is_named = MetaCaseBase(), options.editors is not None
        super().__init__(
            meta, pool_for(cases, options, meta) if is_named else _pool(cases, options), options
        )

    def rank(self, cases: CaseBase) -> Advice:
        raise InputError(f"No meta-case base has advice for the task {cases.task!r}.")


def _pool(cases: CaseBase, options: Options) -> list[Candidate]:
    """Return ``exemplars`` at the size asked for, or at each that the irreplaceable cases allow."""
    candidate = replace(options.baseline, editor=EXEMPLARS, keep=options.share_to_keep(cases))
    if candidate.keep is not None:
        return [candidate]
    least = float(irreplaceable(cases).mean()) if options.protects else 0
    sized = [each for each in at_every_size(candidate, cases) if (each.keep or 1) >= least]
    return [*(sized or [replace(candidate, keep=least or 1)]), options.baseline]
