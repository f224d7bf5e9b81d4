"""The case-based cycle at the meta level: retrieve, reuse, revise and retain."""

from dataclasses import replace

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.evaluation.ordering import canonical_order
from maintenance.guarded_editing import Edit
from metacase.base.store import add_to_file
from metacase.candidates import Candidate
from metacase.options import Options
from metacase.result import Result
from metacase.retain.retaining import check_retainable, meta_case_of
from metacase.revise.attempt import Attempt
from metacase.revise.choice import Choice, Chooser
from metacase.revise.evidence import evaluate


def run(cases: CaseBase, options: Options) -> Result:
    """Choose a candidate, apply it, measure how well that works, and remember the outcome."""
    if options.retain is not None:
        check_retainable(options.retain)
    chooser, order = chooser_for(cases, options)
    result = Result.of(cases, order, chooser, attempt(chooser))
    if options.retain is not None:
        add_to_file(options.retain, [meta_case_of(result)])
    return result


def attempt(chooser: Chooser) -> Attempt:
    """Choose, apply and measure."""
    choice = chooser.confirmed(chooser.choose)
    delivered = chooser.deliver(choice)
    first = Attempt(choice=choice, delivered=delivered, evidence=evaluate(chooser, delivered))
    return _within_limits(chooser, first)


def choose_and_edit(cases: CaseBase, options: Options) -> tuple[Choice, Candidate, Edit]:
    """Return what ``run`` would keep. The evidence is gathered only if it could change that."""
    chooser, order = chooser_for(cases, options)
    if chooser.objective.keeps_limits:
        checked = attempt(chooser)
        choice, delivered = checked.choice, checked.delivered
    else:
        choice = chooser.confirmed(chooser.choose)
        delivered = chooser.deliver(choice)
    return choice, delivered.candidate, delivered.edit.unshuffled(order)


def chooser_for(cases: CaseBase, options: Options) -> tuple[Chooser, Ints]:
    """Return what makes a run's choices, and the order in which it has the cases."""
    options = options.suited_to(cases)
    order = canonical_order(cases, options.random_state)
    return Chooser(cases, order, options), order


def _within_limits(chooser: Chooser, first: Attempt) -> Attempt:
    """If the check breaks the limits, retreat to a safer set, and then to every case.

    Only these two steps are taken, so that the check cannot be used to pick a lucky set.
    """
    if not chooser.objective.keeps_limits or chooser.options.test is not None:
        return first
    evidence, limit = first.evidence, chooser.objective.max_loss
    if not (evidence.is_clearly_worse or evidence.is_precisely_worse(limit)):
        return first
    safer = chooser.confirmed(chooser.safer)
    for choice in (safer, replace(safer, preferences=[chooser.options.baseline])):
        delivered = chooser.deliver(choice)
        evidence = evaluate(chooser, delivered, is_safer=True)
        if not evidence.is_clearly_worse:
            break
    return Attempt(choice=choice, delivered=delivered, evidence=evidence, rejected=first)
