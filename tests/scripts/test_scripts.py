"""The scripts, on small generated data."""

import runpy
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from studies import budget, svr_study, talk

import metacbr
from tests import plain
from tests.conftest import ROOT, table

pytestmark = pytest.mark.slow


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


def splits_of(number):
    """Yield the training and test parts of a data set, as the studies are documented to cut it."""
    frame = pd.read_csv(f"classes/set{number}.csv")
    for seed in range(3):
        rows = frame.iloc[np.random.default_rng(seed).permutation(50), 1:]
        yield rows.iloc[:30, :-1], rows["label"][:30], rows.iloc[30:, :-1], rows["label"][30:]


def mean_harmonic(editor):
    """Score a bare editor on the four data sets, with the plain twin of the classifier."""
    scores = []
    for X, y, queries, truth in (split for number in range(4) for split in splits_of(number)):
        kept = metacbr.get_editor(editor).fit(X, y).sample_indices_
        near = np.argsort(plain.distances(X, queries=queries)[:, kept], kind="stable")[:, :3]
        right = 100 * np.mean([plain.vote(y.to_numpy()[kept], each) for each in near] == truth)
        deleted = 100 - 100 * len(kept) / len(y)
        scores.append(2 * deleted * right / (deleted + right))
    return np.mean(scores)


def test_the_talks_experiment_resumes(script, monkeypatch, tmp_path):
    arguments = "--data classes --splits 2 --jobs 1 --editor icf enn+cnn"
    first = script("run_experiment", arguments)("selection_unseen")
    assert first["harmonic"]["always icf"] != first["harmonic"]["always enn+cnn"]
    assert {"meta-CBR", "meta-CBR with landmarks", "always enn+cnn"} < set(first.index)
    assert (tmp_path / "out" / "correlations.png").exists()
    monkeypatch.setattr(talk, "describe", None)  # Any fresh work would now fail.
    assert script("run_experiment", arguments)("selection_unseen").equals(first)


def test_openml_sets_come_through_scikit_learn(script, monkeypatch):
    asked = []

    def stand_in(as_frame, **which):
        assert as_frame == "auto", "True fails on a sparse set"
        asked.append(which)
        frame = table(50, len(asked))
        return SimpleNamespace(data=frame.iloc[:, 1:-1], target=frame["label"])

    monkeypatch.setattr(datasets, "fetch_openml", stand_in)
    read = script("run_experiment", "--openml credit-g 61 sonar --splits 1 --jobs 1")
    assert asked == [{"name": "credit-g"}, {"data_id": 61}, {"name": "sonar"}]
    assert list(read("measures_and_errors").index) == ["credit-g", "61", "sonar"]


def test_the_selection_study(script):
    studies = "--study selection --study deployment"
    read = script(
        "run_experiment",
        f"--data classes {studies} --meta shipped --jobs 1",
    )
    pool = read("choice_recommend")["mean"]
    assert pool["best single: icf"] == pytest.approx(mean_harmonic("icf"))
    accuracies = []
    for X, y, queries, truth in splits_of(3):
        kept = metacbr.maintain(metacbr.CaseBase(X, y), aggressive=True).kept
        accuracies.append(
            metacbr.KNNClassifier().fit(X.iloc[kept], y.iloc[kept]).score(queries, truth)
        )
    in_use = read("deployment_by_dataset")["KNNClassifier on the kept file"]["set3"]
    assert in_use == pytest.approx(100 * np.mean(accuracies))


def test_the_budget_study(script, monkeypatch):
    monkeypatch.setattr(budget, "_LEAST_ROWS", 400)
    monkeypatch.setattr(budget, "_THIN", ())
    frame = table(500, class_sep=2)
    frame.to_csv("large.csv", index=False)
    read = script("run_experiment", "--data large.csv --study budget --meta shipped --jobs 1")
    rows = np.random.default_rng(0).permutation(500)
    base, test = frame.iloc[rows[:250]], frame.iloc[rows[250:]]
    kept = metacbr.maintain(metacbr.CaseBase(base.iloc[:, 1:-1], base["label"])).kept
    before, after = (
        metacbr.KNNClassifier()
        .fit(part.iloc[:, 1:-1], part["label"])
        .score(test.iloc[:, 1:-1], test["label"])
        for part in (base, base.iloc[kept])
    )
    ours = read("budget_by_run").iloc[0]
    assert ours["deleted"] == pytest.approx(100 - len(kept) / 2.5) and ours["deleted"] > 0
    assert ours["loss"] == pytest.approx(100 * (before - after))


def test_the_tuning_study(script):
    read = script(
        "run_experiment", "--data classes --study tuning --meta shipped --splits 1 --jobs 1"
    )
    X, y, queries, truth = next(splits_of(3))
    reasoner = metacbr.maintain(metacbr.CaseBase(X, y), tune=True).reasoner
    assert read("tuning_by_dataset")["maintain"]["set3"] == pytest.approx(
        100 * reasoner.score(queries, truth)
    )
    assert "fixed shortlist" in read("tuning").index


def test_the_study_of_editors_runs_those_named_or_reads_a_base(script):
    read = script(
        "run_experiment", "--study editors --data classes --editor icf rnge --splits 3 --jobs 1"
    )
    expected = {name: mean_harmonic(name) for name in ("icf", "rnge")}
    assert read("editors")["harmonic"].to_dict() == pytest.approx(expected)
    metacbr.learn("classes", "meta.json", "icf", splits=3)
    stored = script("run_experiment", "--study editors --meta meta.json")("editors")["harmonic"]
    assert stored.to_dict() == pytest.approx({"icf": expected["icf"], "none": 0}, abs=0.01)


def test_the_shipped_editors_are_compared_on_all_the_tables(script, capsys):
    editors = script("run_experiment", "--study editors --meta shipped")("editors")
    assert "Friedman's test on 110 data sets" in capsys.readouterr().out
    assert editors.index[0] == "compact"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--study editors --meta shipped --data classes --editor icf", "--data or --editor"),
        ("--meta shipped", "uses --meta"),
        ("--study selection --max-rows 50", "uses --max-rows"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(script, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        script("run_experiment", arguments)
    assert message in capsys.readouterr().err


def test_the_regression_studies(script):
    read = script(
        "run_regression", "--data numbers --draws 1 --grid-step 6 --folds 3 --max-rows 40 --jobs 1"
    )
    nmse = read("svr_nmse")
    assert nmse["recommend_svr"]["set0"] < 0.1  # Its target is one of its attributes.
    assert (len(read("synthetic_measures")), len(read("meta_regression"))) == (60, 14)
    assert read("maintenance")["mean"]["maintain"] < read("maintenance")["mean"]["random"]
    assert len(svr_study.Grid(1, 10, 500, -1, 0).configurations()) == 3192


def test_the_planners_evaluations(script):
    read = script("run_planner", "--data classes --microarrays classes --jobs 1")
    assert read("microarrays_by_dataset").shape == (4, 54)
    top = read("workflows").loc[1].set_index("method")["mean"]
    assert top["hindsight"] == pytest.approx(read("workflows_by_dataset").max(axis=1).mean())
    assert top["best single workflow"] > top["random valid plan"]


def test_exponents_of_an_editor_and_a_measure(script):
    read = script("fit_exponents", "icf N3 --rows 50 100 --attributes 2 4")
    assert list(read("editors").index) == ["icf", "N3"]


def test_a_cluster_that_has_only_the_wheel_runs_a_study(script, tmp_path):
    arguments = "--data classes --splits 1 --editor icf cnn"
    serial = script("run_experiment", f"{arguments} --jobs 1")("selection_unseen")
    cluster = (
        "from distributed import LocalCluster\n"
        "with LocalCluster(n_workers=1, processes=False, protocol='tcp', host='127.0.0.1',"
        " dashboard_address=None) as cluster:\n"
        "    print(cluster.scheduler_address, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", cluster], **pipes) as process:
        address = process.stdout.readline().strip()
        shutil.rmtree(tmp_path / "out")
        spread = script("run_experiment", f"{arguments} --scheduler {address}")("selection_unseen")
        process.communicate("\n")
    assert spread.equals(serial)
