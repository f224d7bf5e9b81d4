"""The scripts, on small generated data."""

import runpy
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from sklearn import datasets

from metacase.studies import svr_study, talk
from tests.conftest import ROOT, table


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Run a script beside a folder of four small data sets, and return a reader of its tables."""
    monkeypatch.chdir(tmp_path)
    for folder in ("classes", "numbers"):
        (tmp_path / folder).mkdir()
    for seed in range(4):
        frame = table(50, seed, class_sep=0.5 + seed / 2)
        frame.to_csv(f"classes/set{seed}.csv", index=False)
        frame = table(200 if seed == 0 else 30, seed)
        frame.assign(label=frame["a"] + seed * frame["b"] ** 2).to_csv(
            f"numbers/set{seed}.csv", index=False
        )

    def run(name, arguments):
        monkeypatch.setattr(sys, "argv", [name, "--out", "out", *arguments.split()])
        runpy.run_path(str(ROOT / "scripts" / f"{name}.py"), run_name="__main__")
        return lambda table: pd.read_csv(tmp_path / "out" / f"{table}.csv", index_col=0)

    return run


def test_the_talks_experiment_resumes(script, monkeypatch, tmp_path):
    arguments = "--data classes --splits 2 --jobs 1 --editor icf enn+cnn"
    first = script("run_experiment", arguments)("selection_unseen")
    assert first["harmonic"].idxmax() == "choose-best"
    assert {"meta-CBR", "always enn+cnn"} < set(first.index)
    assert (tmp_path / "out" / "correlations.png").exists()
    monkeypatch.setattr(talk, "describe", None)  # Any fresh work would now fail.
    assert script("run_experiment", arguments)("selection_unseen").equals(first)


def test_openml_sets_come_through_scikit_learn(script, monkeypatch):
    asked = []

    def stand_in(as_frame, **which):
        asked.append(which)
        frame = table(50, len(asked))
        return SimpleNamespace(data=frame.iloc[:, 1:-1], target=frame["label"])

    monkeypatch.setattr(datasets, "fetch_openml", stand_in)
    read = script("run_experiment", "--openml credit-g 61 sonar --splits 1 --jobs 1")
    assert asked == [{"name": "credit-g"}, {"data_id": 61}, {"name": "sonar"}]
    assert list(read("measures_and_errors").index) == ["credit-g", "61", "sonar"]


def test_the_selection_study(script):
    studies = "--study selection --study budget --study editors"
    read = script(
        "run_experiment",
        f"--data classes {studies} --meta shipped --jobs 1",
    )
    assert read("choice_pool")["gap closed %"].iloc[[0, -1]].tolist() == [100, 0]
    assert read("editors").index[0] == "compact"
    assert read("budget_by_dataset")["deleted"].between(0, 100).sum() == 4


def test_the_regression_studies(script):
    read = script(
        "run_regression", "--data numbers --draws 1 --grid-step 6 --folds 3 --max-rows 40 --jobs 1"
    )
    nmse = read("svr_nmse")
    assert (nmse["grid, in hindsight"] <= nmse["recommend_svr"]).all()
    assert (len(read("synthetic_measures")), len(read("meta_regression"))) == (60, 14)
    assert read("maintenance")["mean"]["maintain"] < read("maintenance")["mean"]["random"]
    assert len(svr_study.Grid(1, 10, 500, -1, 0).configurations()) == 3192


def test_the_planners_evaluations(script):
    read = script("run_planner", "--data classes --microarrays classes --jobs 1")
    assert read("microarrays_by_dataset").shape == (4, 54)
    top = read("workflows").loc[1].set_index("method")["mean"]
    assert top["hindsight"] == top.max() > top["random valid plan"]


def test_exponents_of_an_editor_and_a_measure(script):
    read = script("fit_exponents", "icf N3 --rows 50 100 --attributes 2 4")
    assert list(read("editors").index) == ["icf", "N3"]
