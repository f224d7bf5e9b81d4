"""The measures against values that outside programs and a plain implementation gave."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cbr.cases.casebase import CaseBase
from complexity import describe, list_measures

FOLDER = Path(__file__).parents[1] / "reference" / "measures"
GOLDEN = json.loads((FOLDER / "golden.json").read_text())
DEFINED = json.loads((FOLDER / "definition_values.json").read_text())["values"]
VARIANTS = {"L1.lp": "L1", "T1.stepped": "T1", "T1": None, "alignment.K3": "alignment"}
VARIANTS |= {"C1.K3": "C1", "C2.K3": "C2"}
VARIANTS |= {f"F{n}'.{mode}": f"F{n}'" for n in (2, 3, 4) for mode in ("interval", "shared")}


def key_of(entry):
    return VARIANTS.get(entry["measure"], entry["measure"])


def each(entries):
    shipped = [
        e for e in entries if key_of(e) in list_measures(e.get("task", "classification")).index
    ]
    names = [f"{e['dataset']}-{e['measure']}-{e.get('metric')}" for e in shipped]
    return pytest.mark.parametrize("entry", shipped, ids=names)


@cache
def frame_of(path):
    return pd.read_csv(path, dtype=str).astype(float)


def cases_of(entry, request):
    task, metric = entry.get("task", "classification"), (entry["metric"] or "heom").split(",")[0]
    if entry["dataset"] != "lung_cancer":
        frame = frame_of(FOLDER / f"{entry['dataset']}.csv")
        return CaseBase(frame.iloc[:, :-1], frame["target"], metric, task)
    frame = frame_of(request.getfixturevalue("shared_data") / "lung_cancer.csv")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    if "most frequent" in entry.get("note", ""):
        X = X.fillna(X.groupby(y).transform(lambda column: column.mode()[0]))
    return CaseBase(X, y, metric, nominal=list(X))


def value_of(entry, cases, seed=0):
    overlap = "shared" if entry["measure"].endswith(".shared") else "interval"
    return describe(cases, [key_of(entry)], seed, overlap=overlap)["value"].iloc[0]


@each(GOLDEN["exact"] + DEFINED)
def test_exact_values(entry, request):
    value = value_of(entry, cases_of(entry, request))
    assert value == pytest.approx(entry["value"], abs=entry["tolerance"], rel=0)


@each(GOLDEN["tie_dependent"])
def test_values_that_depend_on_ties(entry, request):
    assert entry["low"] <= value_of(entry, cases_of(entry, request)) <= entry["high"]


@each(GOLDEN["random"])
def test_random_measures_have_the_right_distribution(entry, request):
    cases = cases_of(entry, request)
    values = [value_of(entry, cases, seed) for seed in range(30)]
    assert entry["low"] <= values[0] <= entry["high"]
    assert abs(np.mean(values) - entry["mean"]) <= entry["sd"]


@each(GOLDEN["slide_anchors"])
def test_the_figures_on_the_slides(entry, request):
    cases = cases_of(entry, request)
    samples = [cases]
    if entry["sample"] != "whole set":
        orders = (np.random.default_rng(seed).permutation(len(cases)) for seed in range(10))
        samples = [cases.take(order[: round(0.6 * len(cases))]) for order in orders]
    assert entry["low"] <= np.mean([value_of(entry, each) for each in samples]) <= entry["high"]


@pytest.mark.parametrize(("name", "columns"), [("Dataset1", [0, 1]), ("Dataset2", [1, 2])])
def test_the_worked_example_of_the_regression_paper(name, columns):
    x = np.random.default_rng(0).random((1000, 3))
    values = describe(CaseBase(x[:, columns], x[:, 0], task="regression"))["value"]
    entries = [e for e in GOLDEN["regression_worked_example"] if e["dataset"] == name]
    assert len(entries) == 12
    assert [e for e in entries if not e["low"] <= values[e["measure"]] <= e["high"]] == []
