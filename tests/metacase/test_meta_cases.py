"""Learning, storing and retaining meta-cases, on one machine and on several."""

import dataclasses
import json
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import metacbr
from cbr.errors import Caution
from metacase.base import file_format
from metacase.base.metacases import MetaCaseBase
from metacase.base.store import shipped
from metacase.candidates import NO_EDITING, Candidate
from metacase.costs import fit_power_law
from metacase.retain import outcomes
from metacase.retrieve.prediction import Neighbours
from metacase.retrieve.voting import NeighbourVote, best_first_search
from metacase.tuning import SIMILARITIES
from tests.conftest import ROOT, ROUNDS_AS_STORED, table

OPTIONS = {"editors": ["icf", "cnn"], "splits": 2}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    for seed in range(3):
        table(60, seed).to_csv(tmp_path / "data" / f"set{seed}.csv", index=False)
    return tmp_path / "data"


def without_times(base):
    figures = [base.outcomes(name) for name in ("deleted", "accuracy")]
    return pd.concat([base.features, *figures], axis=1).set_axis(base.datasets).to_csv()


def test_learn_reports_an_unreadable_file_and_goes_on(cli, folder):
    (folder / "broken.csv").write_text("a,b\n1\n2,x,y\n")
    run = cli(
        "learn",
        folder,
        "-o",
        "meta.json",
        "--editor",
        "icf",
        "--editor",
        "cnn",
        "--jobs",
        1,
        "--json",
    )
    assert (run.json["meta_cases"], list(run.json["failures"])) == (15, ["broken"])
    advice = cli(
        "recommend", folder / "set0.csv", "--meta", "meta.json", "--aggressive", "--json"
    ).json
    assert {row["editor"] for row in advice["ranking"]} == {"icf", "cnn"}
    assert advice["similar"][0]["dataset"].startswith("set")


def test_only_missing_outcomes_are_computed(folder, tmp_path, monkeypatch):
    ran, real = [], outcomes.timed_edit

    def counted(editor, *arguments):
        ran.append(str(editor))
        if len(ran) == 9:
            raise KeyboardInterrupt
        return real(editor, *arguments)

    monkeypatch.setattr(outcomes, "timed_edit", counted)
    with pytest.raises(KeyboardInterrupt):
        metacbr.learn(folder, tmp_path / "meta.json", **OPTIONS)
    resumed = metacbr.learn(folder, tmp_path / "meta.json", **OPTIONS).base
    assert (len(resumed), len(ran)) == (6, 9 + 12)
    larger = metacbr.learn(folder, tmp_path / "meta.json", ["icf", "enn"]).base
    assert ran[21:] == ["enn"] * 6
    assert larger.outcomes("seconds")[resumed.choices].equals(resumed.outcomes("seconds"))


@pytest.mark.slow
def test_a_cluster_gives_the_same_result_as_one_process(folder, tmp_path):
    from distributed import LocalCluster

    serial = metacbr.learn(folder, tmp_path / "serial.json", **OPTIONS).base
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        spread = metacbr.learn(folder, tmp_path / "spread.json", scheduler=address, **OPTIONS).base
    assert without_times(spread) == without_times(serial)


def test_concurrent_retains_lose_nothing(folder, tmp_path):
    def run(seed):
        cases = metacbr.read(folder / f"set{seed % 3}.csv")
        metacbr.maintain(cases, ["icf", "renn"], random_state=seed, retain=tmp_path / "meta.json")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(6)))
    base = MetaCaseBase.load(tmp_path / "meta.json")
    assert (len(base), sorted(base.choices)) == (6, ["icf", "none", "renn_batch"])
    assert (
        metacbr.recommend(
            metacbr.read(folder / "set0.csv"), meta=tmp_path / "meta.json", aggressive=True
        ).best
        == "icf"
    )


@pytest.mark.parametrize(
    ("kind", "other"),
    [
        ({"class_weight": {"bad": 5}}, {"class_weight": {"good": 5}}),
        ({"balanced": True}, {}),
        ({"reasoner": DummyClassifier()}, {"reasoner": DummyClassifier(strategy="uniform")}),
    ],
)
def test_retained_outcomes_serve_only_runs_of_their_kind(kind, other, folder, tmp_path):
    cases, path, editors = metacbr.read(folder / "set0.csv"), tmp_path / "m.json", ["icf", "cnn"]
    metacbr.maintain(cases, editors, retain=path, **kind)

    def advice(**options):
        return metacbr.maintain(cases, editors, meta=path, **options).recommendation

    with warnings.catch_warnings(action="error", category=Caution):
        own = advice(**kind)
    assert list(own.similar["dataset"]) == ["set0.csv"]
    assert own.ranking["score"].notna().all()
    for options in ({}, other):
        with pytest.warns(Caution, match="the shipped one was used"):
            assert advice(**options).ranking["score"].notna().all()


def test_the_file_has_a_key_for_every_field_and_none_depends_on_order(folder, tmp_path):
    fields = {each.name for each in dataclasses.fields(Candidate) if each.compare}
    full = Candidate(editor=NO_EDITING, keep=0.5, recent=0.5, similarity=SIMILARITIES[0])
    assert fields < set(file_format._candidate_record(full))
    documents = [
        metacbr.learn(
            folder / "set0.csv", tmp_path / f"{at}.json", each, splits=1
        ).base.to_document()
        for at, each in enumerate([["icf", "cnn"], ["cnn", "icf"]])
    ]
    assert documents[0]["candidates"] == documents[1]["candidates"]


def test_a_file_of_version_2_opens_whole_and_learn_goes_on_from_it(folder, tmp_path):
    path = shutil.copy(ROOT / "tests" / "stored" / "meta_version_2.json", tmp_path / "m.json")
    stored = json.loads(path.read_text())
    answers = json.loads((ROOT / "tests" / "stored" / "meta_version_2_answers.json").read_text())
    base = MetaCaseBase.load(path)
    for figure, table_then in answers.items():
        pd.testing.assert_frame_equal(
            base.outcomes(figure), pd.DataFrame(table_then), check_exact=True
        )
    assert [len(each.results) for each in base.cases] == [
        len(each["outcomes"]) for each in stored["cases"]
    ]
    assert [each.features for each in base.cases] == [each["features"] for each in stored["cases"]]
    learned = metacbr.learn(folder / "set0.csv", path, ["icf", "cnn"])
    assert learned.reused == {"none": 2, "icf": 2}
    for then, now in zip(base.cases, learned.base.cases, strict=True):
        assert then.results.items() <= now.results.items()


@pytest.mark.parametrize("refresh", [False, True])
def test_version_2_knows_its_table_with_categories_again(refresh, tmp_path):
    stored = ROOT / "tests" / "stored" / "meta_version_2_categories"
    path = shutil.copy(stored.with_suffix(".json"), tmp_path / "m.json")
    data = shutil.copy(stored.with_suffix(".csv"), tmp_path / "parts.csv")
    learned = metacbr.learn(data, path, ["enn"], refresh=refresh)
    assert (len(learned.base), "enn" in learned.reused) == (1, not refresh)
    data.write_text(data.read_text().replace("red", "green", 1))
    assert len(metacbr.learn(data, path, ["enn"]).base) == 2


def test_a_file_of_version_1_opens_whole(tmp_path):
    path = ROOT / "tests" / "stored" / "meta_version_1.json"
    base = MetaCaseBase.load(path)
    assert base.cases[0].outcomes["icf"] == {"deleted": 80.0, "accuracy": 75.5, "seconds": 0.01}
    np.testing.assert_equal(base.features.to_numpy(), [[np.inf, np.nan, 0.25]])
    base.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["version"] == 3


@pytest.mark.parametrize("name", ["meta", "learned", "retained"])
def test_version_1_can_be_added_to_and_loses_no_figure(name, folder, tmp_path):
    path = shutil.copy(ROOT / "tests" / "stored" / f"{name}_version_1.json", tmp_path / "m.json")
    stored = json.loads(path.read_text())
    metacbr.maintain(metacbr.read(folder / "set0.csv"), "enn", retain=path)
    now = {case.fingerprint: case for case in MetaCaseBase.load(path).cases}
    assert len(now) == len(stored["cases"]) + 1
    for record in stored["cases"]:
        case = now[record["fingerprint"]]
        assert [each for values in record["outcomes"].values() for each in values if each] == [
            outcome[figure]
            for outcome in case.results.values()
            for figure in stored["figures"]
            if outcome.get(figure)
        ]
        assert list(case.features) == list(record["features"])
        assert all(getattr(case, key) == record[key] for key in ("dataset", "k", "cases", "task"))


def test_version_1_names_become_the_candidates_that_they_meant():
    base = MetaCaseBase.load(ROOT / "tests" / "stored" / "retained_version_1.json")
    assert {(str(each.editor), each.keep, each.k) for each in base.candidates} >= {
        ("icf", 0.5, 3),
        ("compact", 0.1, 3),
        ("any(enn,tomek)", None, 5),
        ("Mine(pairs=[(1, 2), (3, 4)])", None, 3),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n", "not a meta-case base"),
        ('{"format":"metacbr meta-case base","version":99}', "Upgrade"),
    ],
)
def test_another_file_is_refused_and_left_alone(cli, folder, text, message):
    Path("meta.json").write_text(text)
    assert message in cli("learn", folder, "-o", "meta.json", status=2).err
    assert Path("meta.json").read_text() == text


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_shipped_bases_are_what_learn_makes(task, shared_data, tmp_path):
    name = {"classification": "glass", "regression": "cpu"}[task]
    path = shared_data / task / f"{name}.arff.gz"
    made = metacbr.learn(path, tmp_path / "m.json", task=task, splits=2, tune=True).base
    both = shipped(f"{task}_tuning").merged(shipped(task).cases)
    ours = both.where(lambda case: case.dataset == name)
    assert set(made.candidates) == set(ours.candidates)
    for fresh, stored in zip(made.cases, ours.cases, strict=True):
        stale = [
            (str(candidate), figure, value, fresh.results[candidate].get(figure))
            for candidate, outcome in stored.results.items()
            if ROUNDS_AS_STORED or not (candidate.offers_sizes or candidate.similarity)
            for figure, value in outcome.items()
            if figure != "seconds"
            if fresh.results[candidate].get(figure) != pytest.approx(value, abs=0.006)
        ]
        assert not stale, "Run scripts/build_shipped.py."
    np.testing.assert_allclose(made.features, ours.features, rtol=1e-3, atol=1e-6)


def test_the_wrapper_finds_the_feature_that_decides():
    features = pd.DataFrame(np.random.default_rng(0).random((80, 5)), columns=list("abcde"))
    selector = NeighbourVote(features, np.where(features["c"] > 0.5, "high", "low"), np.arange(80))
    assert "c" in selector.features
    assert selector.choose(np.array([0.1, 0.1, 0.9, 0.1, 0.1])) == "high"


def test_the_wrapper_is_not_fooled_by_a_feature_that_names_the_family():
    random, families = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    signal = random.random(60)
    noisy = signal[families] + random.normal(0, 0.1, 240)
    features = pd.DataFrame({"name": random.random(60)[families], "signal": noisy})
    assert "signal" in NeighbourVote(features, (signal > 0.5)[families], families).features


def test_best_first_search_crosses_a_dip():
    merits = {frozenset({0}): 2, frozenset({1, 2}): 3}
    assert best_first_search(3, lambda subset: merits.get(subset, 0)) == {1, 2}


def test_prediction_follows_the_evidence_and_falls_back_when_it_is_thin():
    x = np.linspace(0, 1, 200)[:, None]
    figures = np.hstack([100 * x, np.full_like(x, np.nan)])
    ample = Neighbours(x, np.array([0.9]), np.arange(200)).predict(figures).means
    thin = Neighbours(x, np.array([0.9]), np.zeros(200)).predict(figures).means
    assert 50 < thin[0] < ample[0] == pytest.approx(90, abs=2)
    assert np.isnan(ample[1])


def test_unadapted_neighbours_predict_their_weighted_mean():
    x = np.linspace(0, 1, 50)[:, None]
    near = Neighbours(x, np.array([0.9]), np.arange(50))
    assert near.unadapted().predict(100 * x).means == pytest.approx(near.weights @ (100 * x))
    assert near.predict(100 * x).means > near.weights @ (100 * x) + 5


def test_exponents_are_recovered_with_intervals():
    rows, width = np.repeat([100.0, 300, 900, 2700], 3), np.tile([2.0, 8, 32], 4)
    seconds = 1e-6 * rows**2 * width**0.5 * np.random.default_rng(0).lognormal(0, 0.05, 12)
    model = fit_power_law(pd.DataFrame({"rows": rows, "attributes": width, "seconds": seconds}))
    assert 1.9 < model.a_interval[0] < 2 < model.a_interval[1] < 2.1
    assert model.b == pytest.approx(0.5, abs=0.05)
    assert len(model.plot().axes[0].lines) == 6


def test_svr_advice_beats_the_defaults_on_a_smooth_problem():
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(600, 5, noise=0.2, random_state=0)
    advice = metacbr.recommend_svr(metacbr.CaseBase(X[:300], y[:300], task="regression"))
    usual = type(advice)(1, 1 / 5, 0.1)
    ours, theirs = (
        each.estimator().fit(X[:300], y[:300]).score(X[300:], y[300:]) for each in (advice, usual)
    )
    assert ours > theirs


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_each_shipped_meta_case_is_there_once_and_has_its_curves(task):
    base = shipped(task)
    assert len({(case.dataset, case.split) for case in base.cases}) == len(base)
    assert {case.key for case in shipped(f"{task}_tuning").cases} <= {
        case.key for case in base.cases
    }
    assert all(any(each.keep for each in case.results) for case in base.cases if case.cases >= 400)
