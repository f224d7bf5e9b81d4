"""``audit`` beside cleanlab, on data sets with some labels flipped. Needs metacbr[benchmark]."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Ints, Mask, mask_of
from cbr.casebase import CaseBase
from maintenance.diagnosis.auditing import audit
from maintenance.usable import check_usable
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retain.runner import Workers, run_each
from studies.output import Output
from studies.statistics import compare

_RATES, _CLEANLAB_NEIGHBOURS = (3, 10), (5, 10, 20)
_RARE = 0.25  # A class is rare below this share of the mean class size.


def flipped(codes: Ints, percent: float, seed: int) -> Ints:
    """Give some cases, chosen at random, any other class."""
    random, classes, noisy = np.random.default_rng(seed), codes.max() + 1, codes.copy()
    chosen = random.permutation(len(codes))[: max(1, round(percent / 100 * len(codes)))]
    noisy[chosen] = (codes[chosen] + random.integers(1, classes, len(chosen))) % classes
    return noisy


def _cleanlab(cases: CaseBase, k: int) -> Mask:
    """Give cleanlab the class shares among each case's k nearest others, in the same metric."""
    from cleanlab.filter import find_label_issues

    votes = cases.codes[cases.neighbours(k)]
    shares = np.stack([(votes == code).mean(axis=1) for code in range(len(cases.classes))], axis=1)
    with warnings.catch_warnings(action="ignore"):
        return find_label_issues(np.array(cases.codes), shares, n_jobs=1)


def _on_dataset(max_rows: int, seed: int, dataset: DataSet) -> list[dict[str, Any]]:
    cases, rows = dataset.load(), []
    cases = cases.take(shuffled_rows(len(cases), seed, max_rows))
    check_usable(cases, 10)
    rare = (cases.class_sizes < _RARE * cases.class_sizes.mean())[cases.codes]
    for rate in _RATES:
        labels = flipped(cases.codes, rate, seed + rate)
        noisy, wrong = CaseBase(cases.table, labels.astype(str)), labels != cases.codes
        table = audit(noisy, seed)
        flags = {"audit": mask_of(table["row"][table["flagged"]], len(cases))}
        flags |= {f"cleanlab, {k}-NN": _cleanlab(noisy, k) for k in _CLEANLAB_NEIGHBOURS}
        for method, flagged in flags.items():
            hits = np.sum(flagged & wrong)
            rows.append(
                {
                    "flipped %": rate,
                    "method": method,
                    "F1": 2 * hits / (flagged.sum() + wrong.sum()),
                    "precision": hits / max(flagged.sum(), 1),
                    "recall": hits / wrong.sum(),
                    "rare blamed": np.sum(flagged & rare & ~wrong),
                    "rare and correct": np.sum(rare & ~wrong),
                }
            )
    return rows


def run_wrong_labels(
    output: Output, sets: list[DataSet], max_rows: int, seed: int, workers: Workers
) -> None:
    """Write each method's mean F1, and how many correct cases of rare classes it blames."""
    run = run_each(partial(_on_dataset, max_rows, seed), sets, label="audit", workers=workers)
    output.failures(run)
    rows = pd.DataFrame([{"dataset": n, **row} for n, many in run.results.items() for row in many])
    output.table("audit_by_dataset", None, rows)
    tables = {}
    for rate, part in rows.groupby("flipped %"):
        methods = part.groupby("method", sort=False)
        tests = compare(part.pivot(index="dataset", columns="method", values="F1"), "audit")
        means, sums = (
            methods[["F1", "precision", "recall"]],
            methods[["rare blamed", "rare and correct"]],
        )
        tables[rate] = means.mean().join(sums.sum()).join(tests.drop(columns="mean"))
    title = (
        f"Finding flipped labels in {len(run.results)} data sets; wins and p are F1 against audit"
    )
    output.table("audit", title, pd.concat(tables, names=["flipped %"]), 3)
