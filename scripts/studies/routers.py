"""Thresholds on sets of intents whose test queries are partly out of scope."""

import logging
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from metacbr import maintain
from studies.output import Output

STRAY = "out of scope"
_FITTED_SHARE = 0.2  # Of the examples, for semantic-router to fit its thresholds to.
_RUNS, _CASES_IN_A_RUN, _MAX_ERRORS = 20, 700, (10, 20)

Row = dict[str, Any]


class Intents(NamedTuple):
    """Vectors and their labels. A query that should get no answer has the label ``STRAY``."""

    vectors: Floats
    labels: Array
    is_test: Array

    @classmethod
    def load(cls, path: Path) -> "Intents":
        """Read a set. Its ``part`` is train, stray or test, and a stray has an empty label."""
        rows = pd.read_csv(path.with_suffix(".csv.gz"), keep_default_na=False)
        labels = rows["label"].replace("", STRAY).to_numpy(object)
        return cls(
            np.load(path)["text"].astype(np.float32), labels, rows["part"].to_numpy() == "test"
        )

    def cases(self, which: Array) -> CaseBase:
        """Return some of the rows as a case base."""
        return CaseBase(self.vectors[which], self.labels[which], metric="cosine")

    def scores(self, answers: Array) -> Row:
        """Score the answers to the test queries."""
        truth = self.labels[self.is_test]
        right = 100 * np.mean((answers == truth)[truth != STRAY])
        turned_away = 100 * np.mean(pd.isna(answers[truth == STRAY]))
        return {"right": right, "turned away": turned_away, "mean": (right + turned_away) / 2}


def _chosen(data: Intents, seed: int) -> Iterator[Row]:
    cases = data.cases(~data.is_test)
    shared: Row = {"threshold": "auto", "random_state": seed}
    shared["out_of_scope"] = STRAY if STRAY in cases.classes else None
    methods: dict[str, Row] = {
        "every example": {"k": 1, "editors": "none"},
        "auto": {"k": 1},
        "tuned": {"tune": True},
    }
    for method, options in methods.items():
        result = maintain(cases, **shared, **options)
        scores = data.scores(result.reasoner.predict(data.vectors[data.is_test]))
        deleted = 100 * len(result.deleted) / len(cases)
        yield {"method": method, **scores, "deleted": deleted, "evidence": result.evidence.after}


def _given(data: Intents, seed: int) -> Iterator[Row]:
    """The user has no strays, and keeps the threshold that suited every example."""
    cases = data.cases(~data.is_test & (data.labels != STRAY))
    whole = maintain(cases, "none", k=1, threshold="auto", random_state=seed).reasoner
    before = data.scores(whole.predict(data.vectors[data.is_test]))["right"]
    for method, threshold in (("given", whole.threshold), ("not given", None)):
        result = maintain(cases, k=1, threshold=threshold, random_state=seed)
        served = result.reasoner.set_params(threshold=whole.threshold)
        after = data.scores(served.predict(data.vectors[data.is_test]))["right"]
        deleted = 100 * len(result.deleted) / len(cases)
        yield {"method": method, "right before": before, "right after": after, "deleted": deleted}


def _promised(data: Intents, seed: int) -> Iterator[Row]:
    return (_promise(data, seed, max_error) for max_error in _MAX_ERRORS)


def _promise(data: Intents, seed: int, max_error: float) -> Row:
    """Every row is drawn from one pool, so that the queries are like the held-out ones."""
    errors, answered = [], []
    for run in range(seed, seed + _RUNS):
        order = np.random.default_rng(run).permutation(len(data.labels))
        given, asked = np.split(order, [_CASES_IN_A_RUN])
        how: Row = {"k": 1, "out_of_scope": STRAY, "max_error": max_error, "random_state": run}
        answers = maintain(data.cases(given), **how).reasoner.predict(data.vectors[asked])
        truth, is_answered = data.labels[asked], pd.notna(answers)
        errors.append(100 * np.sum((answers != truth)[is_answered]) / max(is_answered.sum(), 1))
        answered.append(100 * np.mean(is_answered[truth != STRAY]))
    return {
        "method": f"max_error={max_error}",
        "broken": np.sum(np.array(errors) > max_error),
        "silent": answered.count(0),
        "worst error": max(errors),
        "answered": np.mean(answered),
    }


def _semantic_router(data: Intents, seed: int) -> Iterator[Row]:
    """Its own ``fit``, which searches at random for a threshold for each route."""
    try:
        from semantic_router import Route, SemanticRouter
        from semantic_router.encoders import DenseEncoder
        from semantic_router.index import LocalIndex
    except ImportError as error:
        raise InputError("This part needs the package 'semantic-router<1'.") from error
    found: dict[bytes, Any] = {}

    class Stored(DenseEncoder):
        """An utterance is the number of its vector. The router also tries a word, for the width."""

        def __call__(self, docs: list[str]) -> list[list[float]]:
            return data.vectors[[int(x) if x.isdecimal() else 0 for x in docs]].tolist()

    class Remembering(LocalIndex):
        """The search asks for the same neighbours 500 times."""

        def query(self, vector: Array, **how: Any) -> Any:
            if (key := vector.tobytes()) not in found:
                found[key] = super().query(vector, **how)
            return found[key]

    logging.disable(logging.WARNING)
    random.seed(seed)
    is_fitted = np.random.default_rng(seed).random(len(data.labels)) < _FITTED_SHARE
    is_fitted = ~data.is_test & (is_fitted | (data.labels == STRAY))
    rows = pd.Series(np.arange(len(data.labels)).astype(str))
    by_label = rows[~data.is_test & ~is_fitted].groupby(data.labels[~data.is_test & ~is_fitted])
    router = SemanticRouter(encoder=Stored(name="stored", score_threshold=0.5), index=Remembering())
    router.add([Route(name=x, utterances=list(each), score_threshold=0.5) for x, each in by_label])
    router.fit(list(rows[is_fitted]), [None if x == STRAY else x for x in data.labels[is_fitted]])
    answers = [router(vector=each).name for each in data.vectors[data.is_test]]
    yield {"method": "semantic-router", **data.scores(np.array(answers, dtype=object))}


PARTS: dict[str, Callable[[Intents, int], Iterator[Row]]] = {
    "chosen": _chosen,
    "given": _given,
    "promised": _promised,
    "semantic-router": _semantic_router,
}


def run_routers(out: Output, folder: Path, parts: list[str], seed: int) -> None:
    """Write a table for each part, with a row for each method and set."""
    sets = {path.stem: Intents.load(path) for path in sorted(folder.glob("*.npz"))}
    if not sets:
        raise InputError(f"There is no .npz file in {folder}.")
    for part in parts:
        rows = [{"set": name, **row} for name in sets for row in PARTS[part](sets[name], seed)]
        out.table(
            part,
            part,
            pd.DataFrame(rows).sort_values("method", kind="stable").reset_index(drop=True),
            1,
        )
