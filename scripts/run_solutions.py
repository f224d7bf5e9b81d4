"""Maintain case bases whose solutions are free text, and the same cases with no solutions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score
from studies import output as io

import metacbr
from metacbr import CaseBase

_WITHIN, _SWAPPED = 0.1, 0.03


def _parts(path: Path) -> tuple[CaseBase, CaseBase]:
    """Read the vectors in an npz file, split as the column ``part`` of the CSV beside it says."""
    is_training = pd.read_csv(path.with_suffix(".csv.gz"))["part"].eq("train").to_numpy()
    with np.load(path) as stored:
        problems, solutions = (stored[name].astype(np.float32) for name in ("text", "solution"))
    training, test = (
        CaseBase(problems[rows], solutions[rows], "cosine", "solutions")
        for rows in (is_training, ~is_training)
    )
    return training, test


def _with_solutions(cases: CaseBase, test: CaseBase, seed: int) -> dict[str, float]:
    random = np.random.default_rng(seed)
    options: dict[str, Any] = {"k": 1, "test": test, "random_state": seed}
    default = metacbr.maintain(cases, **options)
    sample = cases.take(random.permutation(len(cases))[: len(cases) // 4])
    is_swapped = random.random(len(cases)) < _SWAPPED
    spoilt = np.where(is_swapped, random.permutation(cases.labels), cases.labels)
    suspects = metacbr.audit(CaseBase(cases.values, spoilt, "cosine", "solutions"), seed)
    return {
        "every case": default.accuracy_before,
        "default": default.accuracy_after,
        "default deleted %": 100 * len(default.deleted) / len(cases),
        "in conflict %": 100 * (default.guarded["guard"] == "conflict").sum() / len(cases),
        "a quarter": metacbr.maintain(cases, keep="25%", **options).accuracy_after,
        "a random quarter": metacbr.maintain(sample, "none", **options).accuracy_after,
        "audit AP %": 100 * average_precision_score(is_swapped[suspects["row"]], suspects["score"]),
    }


def _without(cases: CaseBase, test: CaseBase, seed: int) -> dict[str, float]:
    cases, test = (CaseBase(each.values, metric="cosine") for each in (cases, test))
    options: dict[str, Any] = {"test": test, "random_state": seed}
    cover = metacbr.maintain(cases, within=_WITHIN, **options)
    sample = cases.take(np.random.default_rng(seed).permutation(len(cases))[: len(cases) // 4])
    return {
        "cases": len(cases),
        f"kept within {_WITHIN}": len(cover.kept),
        "every case": cover.accuracy_before,
        "that cover": cover.accuracy_after,
        "a quarter": metacbr.maintain(cases, keep="25%", **options).accuracy_after,
        "a random quarter": metacbr.maintain(sample, "none", **options).accuracy_after,
    }


def main() -> None:
    parser = io.study_parser(__doc__, "solutions")
    parser.add_argument("folder", type=Path, help="NAME.npz and NAME.csv.gz for each case base")
    options = parser.parse_args()
    output = io.Output(options.out)
    sets = {path.stem: _parts(path) for path in sorted(options.folder.glob("*.npz"))}
    for name, title, study in (
        ("solutions", "Solution quality on the test cases", _with_solutions),
        ("retrieval", "With no solutions: the mean cosine of the nearest match, in %", _without),
    ):
        rows = {key: study(*parts, options.seed) for key, parts in sets.items()}
        output.table(name, title, pd.DataFrame(rows).T, 1)


if __name__ == "__main__":
    io.run_script(main)
