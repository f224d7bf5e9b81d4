"""Evaluating the meta-miner on a table of workflows' results, leaving one family out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import spearmanr, wilcoxon

from cbr.arrays import Array, Floats
from cbr.runtime.progress import progress
from metacase.retrieve.planning.experience import Experience
from metacase.retrieve.planning.miner import Method
from metacase.retrieve.planning.patterns import Patterns
from metacase.retrieve.planning.search import BEAM_WIDTH, Domain, Workflow, beam_search
from studies.output import Output, bars
from studies.statistics import compare

TOP = (1, 3, 5)
METHODS = {
    f"planner, {form} form{', learned similarity' * learned}": Method(form, learned)
    for form in ("blended", "mean", "ratio")
    for learned in (False, True)
}


@dataclass(frozen=True)
class Results:
    """Each valid workflow's true performance on each data set. The planner sees the ``known``."""

    domain: Domain
    workflows: Sequence[Workflow]
    known: Sequence[int]
    features: Floats
    performance: Floats
    families: Array

    def experience(self, at: int, columns: Sequence[int]) -> Experience:
        """Return what the other families say of some workflows."""
        others = np.flatnonzero(self.families != self.families[at])
        return Experience(self.features[others], self.performance[others][:, list(columns)], others)


def report_planning(
    output: Output, name: str, results: Results, used: Method, baselines: Mapping[str, list[int]]
) -> None:
    """Write the top-K table, and the ranks of operators that were left out."""
    output.need_families(results.families)
    picks = _top_performance(results, baselines)
    product = next(label for label, method in METHODS.items() if method == used)
    tables = {}
    for top in TOP:
        means = {label: each[:, :top].mean(axis=1) for label, each in picks.items()}
        tables[top] = compare(pd.DataFrame(means), product, sign_test=True)
    title = (
        f"Mean of the top K of {len(results.workflows)} workflows ({len(results.known)} known) on "
        f"{len(results.families)} data sets; wins and sign test against the {product}"
    )
    output.table(name, title, pd.concat(tables, names=["K"]), 3)
    output.plot(name, bars(tables[1]["mean"], "performance at K = 1", name))
    title = "Rank correlation of planned and true, over the workflows with an operator never run"
    output.table(f"{name}_operators", title, _without_each_operator(results, used), 3)


def _top_performance(results: Results, baselines: Mapping[str, list[int]]) -> dict[str, Floats]:
    known, most = np.array(results.known), max(TOP)
    patterns = Patterns([results.workflows[at] for at in known])
    column = {steps: at for at, steps in enumerate(results.workflows)}
    picks: dict[str, list[Floats]] = {}
    for at, truth in enumerate(progress(results.performance, "planning")):
        experience, query = results.experience(at, results.known), results.features[at]
        chosen: dict[str, Sequence[int] | Array] = {}
        for label, method in METHODS.items():
            score = method.scorer(patterns, experience, query)
            chosen[label] = [
                column[s] for s in beam_search(results.domain, score, most, BEAM_WIDTH)
            ]
        past = results.performance[results.families != results.families[at]][:, known].mean(axis=0)
        chosen["plain retrieval"] = known[np.argsort(-experience.values(query), kind="stable")]
        chosen["best single workflow"] = known[np.argsort(-past, kind="stable")]
        chosen |= {**baselines, "hindsight": np.argsort(-truth)}
        for label, order in chosen.items():
            picks.setdefault(label, []).append(truth[list(order)[:most]])
        picks.setdefault("random valid plan", []).append(np.full(most, truth.mean()))
    return {label: np.array(rows) for label, rows in picks.items()}


def _without_each_operator(results: Results, method: Method) -> pd.DataFrame:
    rows = {}
    for operator in progress(results.domain.operators, "operators"):
        having = [at for at, steps in enumerate(results.workflows) if operator in steps]
        known = [at for at in results.known if at not in having]
        if len(having) < 3 or len(known) < 2:
            continue
        patterns, within, among = Patterns([results.workflows[at] for at in known]), [], []
        for at, truth in enumerate(results.performance):
            score = method.scorer(patterns, results.experience(at, known), results.features[at])
            planned = np.array([score(steps) for steps in results.workflows]).round(9)
            within.append(_correlation(planned[having], truth[having]))
            among.append([(each[having, None] > each).mean() for each in (planned, truth)])
        rows[operator.name] = (np.mean(within), *np.mean(among, axis=0))
    table = pd.DataFrame(rows, ["correlation", "planned standing", "true standing"]).T
    if table.empty:
        return table
    p = wilcoxon(table["correlation"], alternative="greater").pvalue
    between = _correlation(table["planned standing"].to_numpy(), table["true standing"].to_numpy())
    table.loc[f"mean (p = {p:.2g}; the standings correlate {between:.2f})"] = table.mean()
    return table.rename_axis("operator left out")


def _correlation(first: Floats, second: Floats) -> float:
    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else 0.0
