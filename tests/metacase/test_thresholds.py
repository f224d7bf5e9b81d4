"""Reasoners that give no answer: the user's threshold, ours, and the promise of max_error."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

import metacbr
from cbr.cases.split import Split
from cbr.evaluation.routing import BoundedThreshold
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import Answers
from cbr.reasoners.saved import SavedReasoner
from cbr.reasoners.thresholds import MATCHES, Matches, Threshold
from maintenance.context import Context
from maintenance.editors.faithful.editor import Faithful
from maintenance.guards import Guards
from metacase.cycle import chooser_for
from metacase.options import Options
from metacbr import CaseBase, InputError, maintain
from tests.conftest import ROOT, table

NONE = "none of these"
TOPICS = np.random.default_rng(0).normal(size=(60, 16))


def queries(count, strays=0, seed=0, noise=0.6):
    """Return unit vectors near five topics, and strays near many others."""
    random = np.random.default_rng(seed)
    topics = np.append(np.arange(count) % 5, random.integers(5, len(TOPICS), strays))
    vectors = TOPICS[topics] + noise * random.normal(size=(len(topics), TOPICS.shape[1]))
    labels = np.array([f"topic {each}" if each < 5 else NONE for each in topics], dtype=object)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), labels


def router(count=300, strays=0, **how):
    return CaseBase(*queries(count, strays, **how), metric="cosine")


def served(vectors, labels, asked, threshold):
    """What a vector store answers."""
    cosines = asked @ vectors.T
    answers = labels[cosines.argmax(axis=1)]
    return np.where((cosines.max(axis=1) >= threshold) & (answers != NONE), answers, None)


@pytest.fixture(scope="module")
def auto():
    return maintain(router(250, 80), "faithful", k=1, threshold="auto", out_of_scope=NONE)


def test_the_users_threshold_answers_as_many_queries_as_before():
    (X, y), (asked, truth) = queries(400), queries(4000, seed=1)

    def right(kept):
        return 100 * np.mean(served(X[kept], y[kept], asked, 0.85) == truth)

    cases, before = CaseBase(X, y, metric="cosine"), right(slice(None))
    assert before - right(maintain(cases, "faithful", max_loss=1, k=1).kept) > 15
    result = maintain(cases, "faithful", max_loss=3, k=1, threshold=0.85)
    assert len(result.deleted) > 0
    assert before - right(result.kept) <= 3
    assert result.reasoner.threshold == 0.85
    expected = served(X[result.kept], y[result.kept], asked, 0.85)
    assert list(result.reasoner.predict(asked)) == list(expected)


@pytest.mark.parametrize("k", [1, 3])
def test_faithful_keeps_more_queries_in_reach_when_it_sees_the_threshold(k):
    cases, (asked, _) = router(400), queries(3000, seed=1)
    blind = Context(guards=Guards(1, np.zeros(400, dtype=bool)), reasoner=SavedReasoner(k=k))
    seeing = replace(blind, reasoner=SavedReasoner(k=k, threshold=Threshold(value=0.85)))
    answered = [
        np.mean((asked @ cases.values[Faithful(k=k).kept_sets(cases, each)(60)].T).max(1) >= 0.85)
        for each in (blind, seeing)
    ]
    assert answered[1] > answered[0] + 0.05


def test_the_figures_on_test_cases_are_those_of_a_vector_store():
    (X, y), (asked, truth) = queries(200, 30), queries(300, 200, seed=1)
    test = CaseBase(asked, truth, metric="cosine")
    options = {"keep": 60, "k": 1, "out_of_scope": NONE, "test": test}
    result = maintain(CaseBase(X, y, metric="cosine"), "faithful", **options)
    figures = result.evidence.routing.figures.set_index("when")
    for when, kept in (("before", slice(None)), ("after", result.kept)):
        answers = served(X[kept], y[kept], asked, figures["threshold"][when])
        is_answered, is_stray = pd.notna(answers), truth == NONE
        expected = [is_answered[~is_stray], (answers == truth)[is_answered], ~is_answered[is_stray]]
        assert list(figures.loc[when][1:]) == pytest.approx([100 * x.mean() for x in expected])
        mean = 50 * ((answers == truth)[~is_stray].mean() + expected[2].mean())
        assert getattr(result.evidence, when) == pytest.approx(mean)
    other = maintain(result.cases, "faithful", **options | {"test": router(50, 50, seed=2)})
    assert other.reasoner.threshold == result.reasoner.threshold == figures["threshold"]["after"]


def test_strays_may_be_only_among_the_test_cases():
    test = router(100, 100, seed=1)
    result = maintain(router(100), "none", k=1, threshold=0.8, out_of_scope=NONE, test=test)
    answers = result.reasoner.predict(test)
    assert not result.evidence.routing.has_stand_ins
    assert result.evidence.routing.figures["turned_away"][1] == pd.isna(answers[100:]).sum()


def test_auto_turns_strays_away_and_keeps_the_useful_ones(auto):
    asked, truth = queries(1000, 1000, seed=1)
    answers = auto.reasoner.predict(asked)
    assert np.mean(answers[:1000] == truth[:1000]) > 0.85
    assert np.mean(pd.isna(answers[1000:])) > 0.85
    assert NONE not in answers
    assert 0 < np.sum(auto.kept_cases.labels == NONE) < 80
    assert auto.evidence.measure == "routing accuracy"
    assert f"is at least {auto.reasoner.threshold:g}" in " ".join(str(auto).split())
    assert auto.reasoner.score(asked, truth) == np.mean(
        answers == np.where(truth == NONE, None, truth)
    )


def test_with_no_strays_whole_classes_stand_in():
    result = maintain(router(), "faithful", k=1, keep="30%", threshold="auto")
    asked, truth = queries(1000, 1000, seed=1)
    answers = result.reasoner.predict(asked)
    assert result.evidence.routing.has_stand_ins
    assert np.mean(answers[:1000] == truth[:1000]) > 0.85
    assert np.mean(pd.isna(answers[1000:])) > 0.7


def test_a_stand_in_is_scored_without_its_class():
    (X, y), (asked, truth) = queries(50), queries(20, seed=1)
    split = Split(CaseBase(X, y, metric="cosine"), CaseBase(asked, truth, metric="cosine"))
    kept = np.arange(50) % 3 > 0
    matches = PlainReasoner(k=1, threshold=Threshold(value=0.5)).answers(split, kept).matches
    cosines = np.where(kept, asked @ X.T, -1)
    assert matches.scores == pytest.approx(cosines.max(axis=1))
    assert matches.stand_ins == pytest.approx(np.where(truth[:, None] == y, -1, cosines).max(1))


def test_the_evidence_is_not_from_the_cases_that_chose_the_threshold():
    """With random labels nothing can beat one half, but a threshold chosen in hindsight does."""
    figures = []
    for seed in range(12):
        X = np.random.default_rng(seed).normal(size=(60, 8))
        cases = CaseBase(X, ["good", NONE] * 30, metric="cosine")
        result = maintain(cases, "none", k=1, out_of_scope=NONE, random_state=seed)
        figures.append((result.evidence.before, result.trials["accuracy"][0]))
    measured, in_hindsight = np.mean(figures, axis=0)
    assert measured < in_hindsight - 1
    assert measured < 52


@pytest.mark.parametrize("match", MATCHES)
def test_each_score_of_a_match_is_as_defined(match):
    (X, y), (asked, _) = queries(40, 12), queries(20, 20, seed=1)
    X, y = X[y != "topic 0"], y[y != "topic 0"]
    X, y = np.vstack([X, TOPICS[:1] / np.linalg.norm(TOPICS[0])]), np.append(y, "alone")
    how = {"metric": "cosine", "threshold": 0.4, "out_of_scope": NONE, "match": match}
    reasoner = clone(metacbr.KNNClassifier(1, **how)).fit(X, y)
    expected = []
    for cosines in asked @ X.T:
        answer = y[cosines.argmax()]
        best = np.sort(cosines[y == answer])[-3:].mean()
        runner_up, stray = cosines[(y != answer) & (y != NONE)].max(), cosines[y == NONE].max()
        scores = cosines.max(), best - 0.5 * stray, best - 0.3 * runner_up - 0.4 * stray
        passes = answer != NONE and scores[MATCHES.index(match)] >= 0.4
        expected.append(answer if passes else None)
    assert 0 < expected.count(None) < len(expected)
    assert list(reasoner.predict(asked)) == expected


def test_a_tuned_router_is_saved_whole_and_scores_as_its_evidence_says(tmp_path):
    test = router(200, 200, seed=1)
    result = maintain(router(150, 60), "none", tune=True, out_of_scope=NONE, test=test)
    result.reasoner.save(tmp_path / "router.npz")
    saved = metacbr.load_reasoner(tmp_path / "router.npz")
    assert (saved.threshold, saved.match) == (result.reasoner.threshold, result.reasoner.match)
    assert 100 * saved.score(test) == pytest.approx(result.evidence.after)


def test_tuning_puts_the_threshold_on_the_best_score_unless_k_is_1():
    def offered(**options):
        result = maintain(router(60), "none", tune=True, threshold="auto", tries=1, **options)
        return result.candidate.reasoner.threshold.others

    assert offered() == MATCHES[1:]
    assert offered(k=1) == ()


def test_the_promise_is_broken_in_at_most_one_run_in_twenty():
    """A match that scores s is wrong with a chance of (1 - s) / 4, so the true error is known."""
    promise, errors = BoundedThreshold(max_error=5), []
    for seed in range(200):
        random = np.random.default_rng(seed)
        scores, nothing = random.random(2000), np.zeros(2000)
        unused = dict.fromkeys(["thresholds", "if_answered", "if_turned_away"], nothing)
        matches = Matches(
            scores=scores,
            stand_ins=nothing * np.nan,
            is_right=random.random(2000) > (1 - scores) / 4,
            is_stray=nothing > 0,
            **unused,
        )
        answers = Answers(losses=0, votes=0, shares=0, truth=0, offered={"nearest": matches})
        errors.append(100 * (1 - min(promise.fitted([answers], nothing).value, 1)) / 8)
    assert np.mean(np.array(errors) > 5) <= 0.05
    assert np.median(errors) > 2.5  # It does not keep the promise by saying nothing.


def test_max_error_answers_the_surer_queries():
    result = maintain(router(900, noise=1.3), "faithful", k=1, keep="50%", max_error=8)
    asked, truth = queries(5000, seed=1, noise=1.3)
    answers = result.reasoner.predict(asked)
    always = clone(result.reasoner).set_params(threshold=None).fit(result.kept_cases)
    assert np.mean(always.predict(asked) != truth) > 0.08
    assert np.mean((answers != truth)[pd.notna(answers)]) <= 0.08
    assert np.mean(pd.notna(answers)) > 0.2


def test_too_few_cases_for_a_promise_are_told_how_many_it_takes(tmp_path):
    result = maintain(router(100, noise=0.2), k=1, max_error=1)
    assert len(result.deleted) == 0
    assert result.evidence.routing.needed == pytest.approx(528, abs=3)
    assert "It would take about 5" in result.warnings[0]
    result.reasoner.save(tmp_path / "router.npz")
    assert set(metacbr.load_reasoner(tmp_path / "router.npz").predict(queries(9)[0])) == {None}
    assert result.to_dict()["reasoner"]["threshold"] is None
    enough = maintain(router(540, noise=0.2), "none", k=1, max_error=1)
    assert np.mean(pd.notna(enough.reasoner.predict(queries(500, seed=1, noise=0.2)[0]))) > 0.95
    assert "only just enough cases" in enough.warnings[0]


def test_with_no_threshold_a_run_on_vectors_gives_the_ones_that_match():
    (X, y), (asked, _) = queries(500), queries(4000, seed=1)
    result = maintain(CaseBase(X, y, metric="cosine"), "faithful", keep="10%", k=1)
    before, after = ((asked @ X[kept].T).max(axis=1) for kept in (slice(None), result.kept))
    middle = result.evidence.matching_thresholds.set_index("answered").loc[50]
    assert np.mean(after >= middle["before"]) < np.mean(before >= middle["before"]) - 0.25
    assert np.mean(after >= middle["after"]) == pytest.approx(
        np.mean(before >= middle["before"]), abs=0.1
    )
    assert any("similarity of the nearest case typically falls" in x for x in result.warnings)
    frame = table()
    on_a_table = maintain(CaseBase(frame[list("abcd")], frame["label"]), "faithful", keep="10%")
    assert on_a_table.evidence.matching_thresholds.empty


@pytest.mark.parametrize("reasoner", ["plain", "saved"])
@pytest.mark.parametrize("how", [{"threshold": 0.95}, {"threshold": "auto"}, {"max_error": 20}])
def test_a_table_with_a_numeric_target_gets_no_answer_far_from_its_cases(how, reasoner):
    X = np.random.default_rng(0).random((400, 2))
    cases, test = (CaseBase(x, x.sum(axis=1), task="regression") for x in np.split(X, [300]))
    result = maintain(cases, "faithful", keep="50%", reasoner=reasoner, test=test, **how)
    assert result.reasoner.predict([[3.0, 3.0]])[0] is None
    answered = pd.notna(result.reasoner.predict(test))
    assert result.evidence.routing.figures["answered"][1] == pytest.approx(answered.sum())
    assert answered.mean() > 0.7


def test_solutions_with_a_similarity_take_a_threshold():
    X, y = queries(120)
    cases = CaseBase(X, [{label, "a repair"} for label in y], metric="cosine", task="solutions")
    result = maintain(cases, keep="50%", k=1, threshold=0.8)
    answers = result.reasoner.predict(np.vstack([X[result.kept[0]], -X[0]]))
    assert list(answers) == [cases.labels[result.kept[0]], None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 70}, "similarity from -1 to 1"),
        ({"threshold": "high"}, "'auto' or a similarity"),
        ({"threshold": float("nan")}, "'auto' or a similarity"),
        ({"threshold": 0.5, "max_error": 5}, "either a threshold or max_error"),
        ({"max_error": 0}, "a percentage"),
        ({"out_of_scope": "none of those"}, "none of these"),
        ({"out_of_scope": [NONE]}, "one label"),
        ({"threshold": 0.5, "reasoner": KNeighborsClassifier()}, "no similarity"),
        ({"threshold": 0.5, "retain": "meta.json"}, "Leave out retain"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        maintain(router(30, 10), **options)


def test_cases_that_cannot_take_a_threshold_are_refused():
    X = queries(30)[0]
    with pytest.raises(InputError, match="is for classes"):
        maintain(CaseBase(X, X[:, 0], task="regression"), out_of_scope=0)
    with pytest.raises(InputError, match="with within"):
        maintain(CaseBase(X), threshold=0.5)
    with pytest.raises(InputError, match="A threshold is a similarity"):
        maintain(CaseBase(1 - (X @ X.T).round(6), [0, 1] * 15, "precomputed"), threshold=0.5)


def test_the_report_draws_the_shares_against_the_threshold(auto):
    report = metacbr.report(auto)
    curve = auto.evidence.routing.curve.query("when == 'after'")
    assert curve["answered"].is_monotonic_decreasing
    assert curve["turned_away"].is_monotonic_increasing
    drawn = [list(line.get_ydata()) for line in report.figures["threshold"].axes[0].lines]
    assert list(curve["answered"]) in drawn
    assert "Strays turned away %" in report.html


def test_the_command_line_prints_saves_and_applies_the_threshold(cli):
    for name, (X, y) in {"cases": queries(150, 50), "asked": queries(50, 50, seed=1)}.items():
        codes = [-1 if each == NONE else int(each[-1]) for each in y]
        pd.DataFrame(X).add_prefix("x").assign(label=codes).to_csv(f"{name}.csv", index=False)
    how = ["--metric", "cosine", "-k", 1, "--editor", "faithful", "--keep", "40%", "--json"]
    strays = ["--threshold", "auto", "--out-of-scope", "-1", "--test", "asked.csv"]
    run = cli("maintain", "cases.csv", "-o", "kept.csv", "--save", "router.npz", *how, *strays).json
    said = cli("predict", "router.npz", "asked.csv", "-o", "answers.csv").out
    answers = pd.read_csv("answers.csv", dtype=str, keep_default_na=False)["predicted"]
    assert set(answers) == {"", *"01234"}
    assert f"Answered {np.sum(answers != '')} of 100 queries" in said
    after = run["evidence"]["routing"]["figures"][1]
    assert after["turned_away"] == pytest.approx(100 * np.mean(answers[50:] == ""))
    assert after.pop("when") == "after"
    assert cli("evaluate", "router.npz", "--test", "asked.csv", "--json").json["routing"] == after
    rule = [*how[:4], "--threshold", after["threshold"], *strays[2:], "--json"]
    assert cli("evaluate", "kept.csv", *rule).json["routing"] == after


def test_a_class_that_stands_in_for_strays_has_not_taught_the_similarity():
    """A projection sets apart the classes that it has seen far better than any others."""
    random, labels = np.random.default_rng(0), np.arange(1200) % 10
    vectors = random.normal(size=(10, 64))[labels] + 1.5 * random.normal(size=(1200, 64))
    is_known = labels[:400] < 5
    cases = CaseBase(vectors[:400][is_known], labels[:400][is_known], metric="cosine")
    chooser, _ = chooser_for(cases, Options(editors="none", k=1, tune=True, threshold=0.6))
    tuned = next(each for each in chooser.selector.pool if each.similarity is not None)
    trials = chooser.trials
    splits = chooser.scheme.splitter.for_evidence()
    runs = [trials.run(trials.apply(tuned, split.base), split) for split in splits]
    stand_ins = np.concatenate([run.answers.matches.stand_ins for run in runs])
    whole = trials.apply(tuned, chooser.scheme.cases).cases
    real = 1 - whole.retrieve(vectors[400:][labels[400:] >= 5], 1)[1]
    assert stand_ins.mean() == pytest.approx(real.mean(), abs=0.1)


def test_updates_keep_what_the_users_threshold_needs():
    (X, y), (asked, truth) = queries(450), queries(3000, seed=1)
    how = {"k": 1, "metric": "cosine", "max_loss": 3, "editors": "faithful"}
    maintainer = metacbr.Maintainer(threshold=0.85, **how).fit(X[:300], y[:300])
    expected = 100 * np.mean(maintainer.predict(X[300:]) == y[300:])
    maintainer.partial_fit(X[300:], y[300:])
    assert maintainer.history_["accuracy"].iloc[-1] == pytest.approx(expected)
    assert expected < 80  # Many are turned away, though nearly all would be right.
    assert len(maintainer.kept_) < 450
    whole = np.mean(served(X, y, asked, 0.85) == truth)
    assert np.mean(maintainer.predict(asked) == truth) > whole - 0.04


def test_updates_choose_the_threshold_again_and_store_it(auto, tmp_path):
    maintainer = metacbr.Maintainer.from_result(auto)
    assert maintainer.reasoner_.threshold == auto.reasoner.threshold
    maintainer.partial_fit(*queries(100, 30, seed=2)).save(tmp_path / "state.npz")
    assert maintainer.reasoner_.threshold != auto.reasoner.threshold
    asked, truth = queries(300, 300, seed=1)
    loaded = metacbr.Maintainer.load(tmp_path / "state.npz")
    assert list(loaded.predict(asked)) == list(maintainer.predict(asked))
    assert loaded.score(asked, truth) > 0.85


def test_the_update_command_remembers_its_threshold(cli):
    for name, (X, y) in {"first": queries(12), "next": queries(100, seed=1)}.items():
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(f"{name}.csv", index=False)
    update, out = ["update", "state.npz"], ["-o", "kept.csv", "--json"]
    first = ["first.csv", *out, "--metric", "cosine", "-k", 1, "--keep", 40, "--threshold", 0.8]
    assert "both a threshold and a tuned" in cli(*update, *first, "--tune", status=2).err
    assert cli(*update, *first).json["threshold"] == 0.8
    second = cli(*update, "next.csv", *out, "--save", "router.npz").json
    assert (second["threshold"], second["kept"]) == (0.8, 40)
    assert metacbr.load_reasoner("router.npz").threshold == 0.8
    assert cli(*update, *out, "--threshold", "auto").json["threshold"] not in (0.8, None, -1)


@pytest.fixture
def store():
    """Qdrant's local mode, and a way to fill a collection."""
    qdrant = pytest.importorskip("qdrant_client")
    client, models = qdrant.QdrantClient(":memory:"), qdrant.models

    def filled(vectors, labels):
        space = models.VectorParams(size=vectors.shape[1], distance=models.Distance.COSINE)
        client.create_collection("intents", space)
        payload = [{"label": "other" if each == NONE else each} for each in labels]
        client.upload_collection("intents", vectors, payload, range(1000, 1000 + len(labels)))
        return client

    return filled


def test_the_guide_takes_a_vector_store_to_the_answers_of_the_reasoner(store):
    guide = (ROOT / "docs" / "guide" / "router.md").read_text(encoding="utf-8")
    section = guide.partition("## From a vector store")[2].partition("\n## ")[0]
    names = {"client": store(*queries(450, 150))}
    for code in re.findall(r"^```py\n(.*?)^```", section, re.MULTILINE | re.DOTALL):
        exec(code, names)
    result, asked = names["result"], queries(100, 100, seed=1)[0]
    assert names["client"].count("intents").count == len(result.kept) < len(result.cases)
    answers = [names["answer"](each.tolist()) for each in asked]
    assert answers == list(result.reasoner.predict(asked))
    assert 70 < answers.count(None) < 130


def test_a_store_of_transformed_vectors_answers_as_the_tuned_reasoner_does(store):
    def blurred(count, strays, seed):
        """Sixty more columns of noise, for tuning to leave out."""
        vectors, labels = queries(count, strays, seed)
        noise = np.random.default_rng(seed).normal(size=(len(labels), 4))
        return np.hstack([vectors, np.tile(noise, 15) / 5]), labels

    (X, y), (asked, _) = blurred(150, 50, seed=3), blurred(100, 100, seed=4)
    cases = CaseBase(X, y, metric="cosine")
    result = maintain(cases, "faithful", keep="30%", k=1, tune=True, out_of_scope=NONE)
    assert result.candidate.similarity is not None
    reasoner = result.reasoner
    client = store(reasoner.transform(X[result.kept]), y[result.kept])
    for vector, expected in zip(reasoner.transform(asked), reasoner.predict(asked), strict=True):
        found = client.query_points("intents", vector, limit=1, score_threshold=reasoner.threshold)
        assert [x.payload["label"] for x in found.points] in (
            [[expected]] if expected else [[], ["other"]]
        )


def test_a_plan_can_be_tuned_under_a_threshold():
    result = maintain(router(60), plan=True, tune=True, tries=1, threshold="auto")
    assert 0 < result.reasoner.threshold < 1


def test_a_reasoner_that_answers_nothing_is_not_credited_with_lucky_folds():
    frame = table(160, n_classes=3, n_clusters_per_class=1)
    result = maintain(
        CaseBase(frame[list("abcd")], frame["label"]), "faithful", keep="50%", max_error=18
    )
    assert result.reasoner.threshold == np.inf
    assert result.evidence.routing.figures["answered"][1] == result.evidence.after == 0
