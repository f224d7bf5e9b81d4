import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import metacbr
from cbr.errors import Caution
from maintenance.online.monitor import MEASURED_CASES
from maintenance.online.state_file import read_state
from maintenance.search.swaps import NO_ENEMY, NOBODY
from metacbr import CaseBase, InputError, Maintainer
from tests.metacbr.updating.streams import halves, mixed


def fed(maintainer, batches):
    for batch in batches:
        maintainer.partial_fit(*batch)
    return maintainer


def state_of(maintainer, tmp_path):
    maintainer.save(tmp_path / "state")
    return read_state(tmp_path / "state")


def months(count, size=100):
    return [mixed(size, seed, first_id=size * seed) for seed in range(count)]


def test_it_beats_a_sample_of_its_size_and_settles_down():
    maintainer = fed(Maintainer(30), (halves(200, seed, noise=0.15) for seed in range(12)))
    X, y = halves(2000, 99)
    sample = metacbr.KNNClassifier().fit(*halves(30, 0, noise=0.15))
    assert np.mean(maintainer.predict(X) == y) > max(0.95, sample.score(X, y) + 0.05)
    history = maintainer.history_
    assert set(history["policy"]) == {"steady"}
    assert history["added"].iloc[-4:].mean() < 5
    assert not history["shifts"].sum()


def test_it_follows_a_change_of_concept_and_its_return():
    flips = [False] * 6 + [True] * 4 + [False] * 3
    batches = (halves(100, seed, flipped) for seed, flipped in enumerate(flips))
    maintainer = fed(Maintainer(40), list(batches)[:7])
    assert "Accuracy on new cases has fallen" in maintainer.history_["shifts"].iloc[-1][0]
    retired = maintainer.changes_.query("change == 'retired'")
    assert retired["reason"].mode()[0] == "the newest cases contradict its batch"
    fed(maintainer, (halves(100, seed, flips[seed]) for seed in range(7, 13)))
    accuracy = maintainer.history_["accuracy"]
    assert accuracy[[7, 11]].max() < 15
    assert accuracy[[8, 9, 10, 12, 13]].min() > 85
    assert (maintainer.kept_ < 600).any()  # Cases of the first concept are served again.


def test_a_short_window_is_served_when_the_classes_move_fast():
    random, time = np.random.default_rng(0), np.arange(1500)
    y = random.integers(3, size=len(time))
    angles = 2 * np.pi * (y / 3 + time / 700)
    X = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.2 * random.normal(size=(1500, 2))
    maintainer = fed(Maintainer(100), zip(np.split(X, 15), np.split(y, 15), strict=True))
    assert maintainer.history_["policy"].iloc[-1] == "newest 25"
    assert maintainer.history_["accuracy"].iloc[-5:].mean() > 80


def test_batches_that_are_sorted_by_class_and_larger_than_the_memory_do_no_harm():
    maintainer = Maintainer(20, memory=150)
    for seed in range(4):
        X, y = halves(600, seed)
        maintainer.partial_fit(X[np.argsort(y)], np.sort(y))
    assert maintainer.history_["accuracy"].iloc[1:].min() > 90
    assert set(maintainer.history_["remembered"]) == {150}


@pytest.mark.parametrize("metric", ["heom", "gower", "manhattan", "hvdm"])
def test_each_batch_is_scored_by_the_cases_served_before_it(metric):
    maintainer, batches = Maintainer(25, metric=metric, memory=200), months(4)
    maintainer.partial_fit(*batches[0])
    everything = pd.concat([X for X, _ in batches])
    for X, y in batches[1:]:
        answers = maintainer.predict(X[X.columns[::-1]])
        assert list(answers) == list(maintainer.reasoner_.predict(X))
        assert list(maintainer.kept_cases_.ids) == list(everything.index[maintainer.kept_])
        before = set(maintainer.kept_)
        changes = maintainer.partial_fit(X, y).changes_
        assert maintainer.history_["accuracy"].iloc[-1] == pytest.approx(
            100 * np.mean(answers == y)
        )
        assert set(changes["position"]) == before ^ set(maintainer.kept_)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_measures_are_those_of_describe(task, tmp_path):
    maintainer = Maintainer(20, task=task, memory=700)
    for seed, size in enumerate([60, 3, 300, 200, 1, 90, 800, 40]):
        X, y = mixed(size, seed, first_id=1000 * seed)
        maintainer.partial_fit(X, y if task == "classification" else X["x"] + (y == "red"))
        state = state_of(maintainer, tmp_path)
        cases = state.cases.take(state.memory.newest(MEASURED_CASES))
        keys = ["N3", "C1", "N2", "class_entropy"] if task == "classification" else ["S3"]
        described = metacbr.describe(cases, keys)["value"]
        assert list(maintainer.history_[keys].iloc[-1]) == pytest.approx(list(described))


def test_the_lists_that_are_kept_up_are_those_of_a_fresh_search(tmp_path):
    maintainer = fed(
        Maintainer(30, memory=250), (halves(100, seed, noise=0.2) for seed in range(6))
    )
    state = state_of(maintainer.retract(maintainer.kept_[:5]), tmp_path)
    kept, targets = state.sets["steady"], state.cases.targets
    members, everyone = np.flatnonzero(kept.kept), np.arange(len(targets))
    distances = state.scaling.metric.space(state.cases.values).distances(everyone, members)
    distances[members, np.arange(len(members))] = np.inf
    for side, (near, lengths) in enumerate(
        zip(*(each.swapaxes(0, 1) for each in kept.lists), strict=True)
    ):
        on_side = (targets[:, None] == targets[members]) == side
        expected = np.sort(np.where(on_side, distances, np.inf), axis=1)[:, : near.shape[1]]
        assert (near[:, 0] != NOBODY).all()
        assert lengths[near != NOBODY] == pytest.approx(expected[near != NOBODY], abs=1e-5)
        assert np.all((lengths <= expected + 1e-5) | (lengths >= NO_ENEMY) & np.isinf(expected))


def test_new_classes_and_categories_are_learned():
    maintainer = fed(Maintainer(40), months(2))
    X, y = mixed(150, 5, colours=("blue", "pink", "red"), first_id=500)
    y = np.where(X["colour"] == "blue", "sky", np.where(X["colour"] == "pink", "rose", y))
    maintainer.partial_fit(X, y)
    queries = pd.DataFrame({"x": 0.5, "y": 0.5, "colour": ["blue", "pink"]})
    assert list(maintainer.predict(queries)) == ["sky", "rose"]
    assert "New classes:" in maintainer.history_["notes"].iloc[-1][0]


def test_a_shift_in_the_balance_of_classes_is_told():
    maintainer = Maintainer(20).partial_fit(*halves(500, 0))
    X, y = halves(1000, 1)
    chosen = (y == 1) | (np.arange(1000) < 200)
    shifts = maintainer.partial_fit(X[chosen], y[chosen]).history_["shifts"].iloc[-1]
    assert any("balance of the classes has shifted" in each for each in shifts)


@pytest.mark.parametrize("keep", [12, 200])
def test_every_policy_keeps_the_pins_and_the_rare_classes_within_the_size(keep, tmp_path):
    X, y = halves(100, 0)
    y[:2], y[2] = 7, 1 - y[2]
    maintainer = Maintainer(keep, memory=4 * keep).partial_fit(X, y, pin=[2])
    for seed in range(1, 11):
        X, y = halves(100, seed, flipped=seed > 6)
        y[:2] = 8 + seed if seed < 3 else y[:2]
        maintainer.partial_fit(X, y, pin=np.arange(100) == 50 if seed == 4 else None)
        state = state_of(maintainer, tmp_path)
        for each in state.sets.values():
            kept = state.memory.take(np.flatnonzero(each.kept))
            assert len(kept) <= keep
            assert {0, 1, 2, *[450] * (seed >= 4)} <= set(kept.positions)
            assert set(kept.cases.classes) == set(state.cases.classes)
            assert kept.cases.class_sizes.min() >= 2


def test_a_retracted_case_leaves_no_trace(tmp_path):
    X, y = mixed(100, 0)
    X.loc["c7", "colour"] = "private-colour"
    maintainer = Maintainer(20).partial_fit(
        X.rename(index={"c7": "private-id"}), y, pin="private-id"
    )
    before = maintainer.predict(X)
    maintainer.save(tmp_path / "state")
    assert (tmp_path / "state").read_bytes().count(b"private") == 2
    maintainer.retract("private-id").save(tmp_path / "state")
    assert b"private" not in (tmp_path / "state").read_bytes()
    assert len(maintainer.kept_) == 20
    assert "it was retracted" in set(maintainer.changes_["reason"])
    assert np.mean(maintainer.predict(X) == before) > 0.9
    with pytest.warns(Caution, match="nothing to retract for 'private-id'"):
        maintainer.retract(["private-id"])


@pytest.mark.parametrize("options", [{}, {"reasoner": "saved"}, {"metric": "hvdm"}])
def test_a_retracted_extreme_leaves_the_scaling(options, tmp_path):
    X, y = halves(200, 0)
    X[7, 1], X[8, 1] = 1.23456789, 0
    maintainer = Maintainer(20, **options).partial_fit(X, y, pin=[7, 8])
    maintainer.save(tmp_path / "state")
    assert X[7, 1].tobytes() in (tmp_path / "state").read_bytes()
    maintainer.retract([7]).save(tmp_path / "state")
    maintainer.reasoner_.save(tmp_path / "reasoner")
    for name in ("state", "reasoner"):
        assert X[7, 1].tobytes() not in (tmp_path / name).read_bytes()


def test_retracting_an_ordinary_case_leaves_a_saved_scaling_as_it_is():
    X, y = halves(200, 0)
    X[7] = 0.4
    maintainer = Maintainer(20, reasoner="saved").partial_fit(X[:100], y[:100])
    spans = maintainer.partial_fit(1.5 * X[100:], y[100:]).kept_cases_.fitted_metric.rule[0]
    assert list(maintainer.retract([7]).kept_cases_.fitted_metric.rule[0]) == list(spans)


def test_relabelling_changes_the_answers():
    X, y = halves(200, 0)
    maintainer = Maintainer(20).partial_fit(X, y)
    maintainer.relabel({int(at): 5 for at in np.flatnonzero(X[:, 0] < 0.3)})
    assert list(maintainer.predict([[0.1, 0.6], [0.9, 0.1]])) == [5, 1]


def test_a_saved_scaling_stays_while_it_fits_and_is_fitted_again_when_it_does_not():
    X, y = halves(400, 0)
    maintainer = Maintainer(30, reasoner="saved").partial_fit(X[:100] * [1, 0.01], y[:100])

    def spans():
        return list(maintainer.kept_cases_.fitted_metric.rule[0])

    first = spans()
    maintainer.partial_fit(X[100:200] * [1.5, 0.01], y[100:200])
    assert spans() == first
    maintainer.partial_fit(X[200:], y[200:])
    note = maintainer.history_["notes"].iloc[-1][0]
    assert "'1' are far outside" in note
    assert "The scaling was fitted again" in note
    assert spans() == pytest.approx([1.5, 1], abs=0.05)
    maintainer.retract(range(100, 200)).rescale()
    assert spans() == pytest.approx([1, 1], abs=0.05)


def test_cases_can_come_one_at_a_time():
    X, y = halves(70, 0)
    maintainer = fed(Maintainer(10), ((X[[at]], y[[at]]) for at in range(70)))
    queries, truth = halves(300, 1)
    assert np.mean(maintainer.predict(queries) == truth) > 0.85


def test_numeric_targets():
    def batch(seed, shift=0):
        X = np.random.default_rng(seed).random((200, 2))
        return X, np.sin(5 * X[:, 0]) + X[:, 1] + shift

    scores = []
    for seed in range(3):
        maintainer = fed(Maintainer(40, task="regression", random_state=seed), map(batch, range(4)))
        scores.append(maintainer.history_["accuracy"].iloc[-1])
    assert np.mean(scores) > 97
    fed(maintainer, (batch(seed, 2) for seed in (4, 5)))
    assert "mean squared error on new cases has risen" in maintainer.history_["shifts"][5][0]
    assert maintainer.history_["accuracy"].iloc[-1] > 90


def test_the_size_and_k_can_change():
    maintainer = fed(Maintainer(60), months(2))
    for seed, (maintainer.keep, maintainer.k) in enumerate([(8, 1), (90, 5)], 2):
        maintainer.partial_fit(*mixed(100, seed, first_id=100 * seed))
        assert len(maintainer.kept_) == maintainer.keep
        assert len(set(maintainer.kept_cases_.labels)) == 3


def test_unlabelled_cases_take_up_positions():
    X, y = halves(8, 0)
    labels = [None, *y[1:4]], [y[4], None, *y[6:]]
    maintainer = fed(Maintainer(20), zip(np.split(X, 2), labels, strict=True))
    assert list(maintainer.kept_) == [1, 2, 3, 4, 6, 7]


@pytest.mark.parametrize("tune", [False, True])
def test_it_starts_from_a_result(tune, tmp_path):
    (X, y), later = mixed(150, 0), mixed(100, 1, first_id=150)
    result = metacbr.maintain(
        CaseBase(X, y), "compact", keep=20, reasoner="saved", tune=tune, pin="c3"
    )
    maintainer = Maintainer.from_result(result)
    assert list(maintainer.kept_) == list(result.kept)
    ours, theirs = (each.neighbours(later[0]) for each in (maintainer.reasoner_, result.reasoner))
    assert list(ours["distance"]) == list(theirs["distance"])
    assert list(ours["weight"]) == list(theirs["weight"])
    maintainer.save(tmp_path / "state")
    maintainer = Maintainer.load(tmp_path / "state").partial_fit(*later).rescale()
    assert "c3" in maintainer.kept_cases_.ids
    assert np.mean(maintainer.predict(X) == y) > 0.8


def test_a_refused_batch_changes_nothing():
    (X, y), (first, second) = mixed(50, 9, colours=("blue",), first_id=900), months(2)
    maintainer = Maintainer(10).partial_fit(*first)
    refusals = {
        "lacks the case base's column 'x'": (X.drop(columns="x"), y, {}),
        "has a column 'z'": (X.assign(z=1), y, {}),
        "X has 2 features": (np.zeros((50, 2)), y, {}),
        "'x'.*'tall'": (X.assign(x="tall"), y, {}),
        "infinite": (X.assign(x=np.inf), y, {}),
        "49 labels for 50": (X, y[1:], {}),
        "No case of the batch has a label": (X, [None] * 50, {}),
        "looks continuous": (X, np.linspace(0, 1, 50), {}),
        "repeats 100 of the ids": (*first, {}),
        "Several cases": (X, y, {"ids": [1] * 50}),
        "Cannot pin 'nobody'": (X, y, {"pin": "nobody"}),
        "50 cases would be pinned": (X, y, {"pin": [True] * 50}),
    }
    for message, (attributes, labels, options) in refusals.items():
        with pytest.raises(InputError, match=message):
            maintainer.partial_fit(attributes, labels, **options)
    unbothered = fed(Maintainer(10), [first, second])
    pd.testing.assert_frame_equal(maintainer.partial_fit(*second).history_, unbothered.history_)
    assert list(maintainer.kept_) == list(unbothered.kept_)


def test_bad_settings_are_refused():
    for settings in [{"keep": 0}, {"keep": "10%"}, {"keep": 10**6}, {"keep": 50, "memory": 100}]:
        with pytest.raises(InputError, match="keep"):
            Maintainer(**settings).fit(*halves(10, 0))
    with pytest.raises(InputError, match="either max_loss or keep"):
        Maintainer(5, max_loss=1).fit(*halves(10, 0))
    with pytest.raises(NotFittedError):
        Maintainer(5).predict([[0]])
    with pytest.raises(InputError, match="built-in metric"):
        Maintainer(5, metric=lambda a, b: 0.0).partial_fit(*halves(10, 0))


def test_it_is_an_estimator_that_can_be_cloned():
    X, y = halves(200, 0)
    maintainer = Maintainer(20, weights=[1, 2], class_weight={0: 2}).fit(X, y)
    twin = clone(maintainer)
    assert twin.get_params() == maintainer.get_params()
    assert not hasattr(twin, "kept_")
    assert list(twin.fit(X[::-1], y[::-1]).fit(X, y).kept_) == list(maintainer.kept_)
    assert is_classifier(clone(Maintainer()))
    assert is_regressor(Maintainer(task="regression"))
    assert cross_val_score(maintainer, X, y, cv=2, scoring="roc_auc").min() > 0.9


def test_the_kept_cases_work_in_a_plain_knn():
    def batch(seed):
        X, y = halves(200, seed)
        X[0, 0] = 30  # Under the whole's scaling, the first attribute would hardly count.
        return X, y

    batches, (queries, truth) = list(map(batch, range(4))), halves(500, 9)
    maintainer = fed(Maintainer(40), batches)
    X, y = (np.concatenate(each)[maintainer.kept_] for each in zip(*batches, strict=True))
    plain = make_pipeline(MinMaxScaler(), KNeighborsClassifier(3)).fit(X, y)
    assert list(plain.predict(queries)) == list(maintainer.predict(queries))
    assert plain.score(queries, truth) > 0.93


def test_a_column_of_vectors_is_compared_by_cosine():
    X, y = halves(80, 0)
    frame = pd.DataFrame({"v": list(X)})
    maintainer = Maintainer(10).partial_fit(frame[:40], y[:40]).partial_fit(frame[40:], y[40:])
    assert maintainer.kept_cases_.metric == "cosine"


def test_its_kept_cases_can_be_audited():
    kept = fed(Maintainer(60), months(1)).kept_cases_
    assert set(metacbr.audit(kept)["id"]) <= set(kept.ids)


def test_it_answers_as_the_result_does_where_distances_tie():
    random = np.random.default_rng(0)
    X = random.integers(3, size=(300, 3)).astype(str)
    y = (X[:, 0] == "0") ^ (random.random(300) < 0.3)
    result = metacbr.maintain(CaseBase(X, y), "random(keep=100)", reasoner="saved")
    answers = Maintainer.from_result(result).predict(X)
    assert list(answers) == list(result.reasoner.predict(X))
    assert list(answers) != list(metacbr.KNNClassifier().fit(result.kept_cases).predict(X))


def test_no_case_is_scored_or_judged_by_its_own_group():
    random = np.random.default_rng(0)
    centres, labels = random.random((40, 4)), random.integers(2, size=40)  # Nothing to learn.

    def visits():
        return centres + 0.01 * random.normal(size=centres.shape), labels

    alone, grouped = Maintainer(60), Maintainer(60)
    for _ in range(4):
        alone.partial_fit(*visits())
        grouped.partial_fit(*visits(), groups=np.arange(40))
    assert alone.history_["accuracy"].iloc[-1] > 85
    assert grouped.history_["accuracy"].iloc[-1] < 80


def test_with_times_the_old_part_of_a_first_batch_is_distrusted():
    (old, old_labels), (new, labels) = halves(700, 0, flipped=True), halves(300, 1)
    X, y, times = np.vstack([new, old]), np.append(labels, old_labels), -np.arange(1000)
    maintainer = Maintainer(30).fit(CaseBase(X, y, times=times))
    assert maintainer.score(*halves(300, 2)) > 0.9


@pytest.mark.parametrize("metric", ["heom", "hvdm"])
def test_a_retracted_class_and_category_leave_the_state_and_the_reasoner(metric, tmp_path):
    (X, y), first = mixed(100, 1, first_id=100), mixed(100, 0)
    y = y.astype(object)
    X.loc["c107", "colour"], y[7] = "private-colour", "private-class"
    maintainer = Maintainer(20, metric=metric, reasoner="saved").fit(*first).partial_fit(X, y)
    maintainer.save(tmp_path / "state")
    assert b"private-class" in (tmp_path / "state").read_bytes()
    maintainer.retract("c107").save(tmp_path / "state")
    maintainer.reasoner_.save(tmp_path / "reasoner")
    for name in ("state", "reasoner"):
        assert b"private" not in (tmp_path / name).read_bytes()
    assert "private" not in maintainer.changes_.to_string()


def test_small_usual_batches_wait_and_a_fall_ends_the_wait():
    maintainer = Maintainer(30).fit(*halves(3000, 0))
    fed(maintainer, (halves(100, seed) for seed in range(1, 5)))
    assert maintainer._state.learned < 3400
    assert len(maintainer.history_["accuracy"].dropna()) == 4
    maintainer.partial_fit(*halves(100, 9, flipped=True))
    assert maintainer.score(*halves(300, 10, flipped=True)) > 0.85
