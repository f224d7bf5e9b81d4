"""The case-based cycle at the meta level: retrieve, reuse, revise and retain."""

from cbr.arrays import Ints
from cbr.casebase import CaseBase
from cbr.ordering import canonical_order
from maintenance.guarded_editing import Edit
from metacase.candidates import Candidate
from metacase.options import Options
from metacase.result import Result
from metacase.retain.retaining import check_retainable, meta_case_of
from metacase.retain.store import add_to_file
from metacase.revise.choice import Choice, Chooser
from metacase.revise.evidence import evaluate


def run(cases: CaseBase, options: Options) -> Result:
    """Choose a candidate, apply it, measure how well that works, and remember the outcome."""
    if options.retain is not None:
        check_retainable(options.retain)
    chooser, order = _chooser(cases, options)
    choice = chooser.choose(chooser.scheme.splitter.for_choice())
    candidate, edit = chooser.trials.first_that_works(choice.preferences, chooser.scheme.cases)
    evidence = evaluate(chooser, edit)
    result = Result.of(cases, chooser, choice, candidate, edit.unshuffled(order), evidence)
    if options.retain is not None:
        add_to_file(options.retain, [meta_case_of(result)])
    return result


def choose_and_edit(cases: CaseBase, options: Options) -> tuple[Choice, Candidate, Edit]:
    """As ``run``, without the evidence, for a caller that validates from outside."""
    chooser, order = _chooser(cases, options)
    choice = chooser.choose(chooser.scheme.splitter.for_choice())
    candidate, edit = chooser.trials.first_that_works(choice.preferences, chooser.scheme.cases)
    return choice, candidate, edit.unshuffled(order)


def _chooser(cases: CaseBase, options: Options) -> tuple[Chooser, Ints]:
    options.check_against(cases)
    order = canonical_order(cases, options.random_state)
    return Chooser(cases, cases.shuffled(order), options), order
