"""Held-out figures over the whole range of sizes, so that a user can pick another."""

from dataclasses import replace

import pandas as pd

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from metacase.candidates import Candidate
from metacase.careful import at_every_size, careful_editors
from metacase.options import OUTCOMES, Options
from metacase.revise.choice import Chooser

_MOST_FOR_EVERY_SIZE, _MOST_KEPT_WHEN_LARGE = 30_000, 5000


def curve_of(cases: CaseBase, order: Ints, options: Options, chosen: Candidate) -> pd.DataFrame:
    """Measure the ``chosen`` editor at every size, or ours where it does not offer one.

    No choice is made among the rows, so the figures are not optimistic.
    """
    unnamed = replace(options, editors=None, keep=None, max_loss=None, time_limit=None)
    unnamed = replace(unnamed, aggressive=False, selector=OUTCOMES, plan=False, meta=None)
    chooser = Chooser(cases, order, unnamed)
    chooser.trials.protects = False  # Each row says what ``keep`` would give.
    methods = careful_editors(cases, chosen.unedited) or [chooser.selector.pool[0].method]
    if chosen.offers_sizes:
        methods.insert(0, replace(chosen.method, recent=None))
    by_share: dict[float, Candidate] = {}
    for method in methods:
        for each in at_every_size(method, cases, guards=options.guards):
            if _is_affordable(each, chosen, cases):
                by_share.setdefault(each.keep or 1, each)
    by_share[1] = chosen.unedited

    results = chooser.trials.results(chooser.scheme.splitter.for_evidence())
    chooser.trials.add([by_share[share] for share in sorted(by_share)], results)
    rows = []
    for candidate in results.runs:
        harm, share = results.harm(candidate), candidate.keep or 1
        figures = {each.name: each.after for each in harm.means[1:]}
        rows.append(
            {
                "kept": round(share * len(cases)) + len(cases.unlabelled),
                "deleted": 100 - 100 * share,
                "editor": str(candidate.editor),
                "accuracy": harm.means[0].after,
                "loss": harm.means[0].loss,
                "error": harm.means[0].error,
                "balanced_accuracy": figures.get("balanced accuracy", float("nan")),
                "auc": figures.get("AUC", float("nan")),
                "harmless": not harm.beyond(options.objective.max_loss),
            }
        )
    return pd.DataFrame(rows)


def _is_affordable(candidate: Candidate, chosen: Candidate, cases: CaseBase) -> bool:
    """In a very large case base, the large sets would take far longer than the run did."""
    if len(cases) <= _MOST_FOR_EVERY_SIZE:
        return True
    if candidate.starts_from_all:
        return chosen.starts_from_all or not cases.solutions.are_scalar
    return (candidate.size(cases) or 0) <= max(_MOST_KEPT_WHEN_LARGE, chosen.size(cases) or 0)
