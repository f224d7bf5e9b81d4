"""Solutions with a similarity, and cases with none, through the whole cycle."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import metacbr
from metacbr import CaseBase, InputError
from tests.plain import unit_words

RANDOM = np.random.default_rng(0)
TOPICS = RANDOM.integers(10, size=300)
PROBLEMS = RANDOM.normal(size=(10, 40))[TOPICS] + RANDOM.normal(0, 0.5, (300, 40))
REPAIRS = RANDOM.normal(size=(10, 30))[TOPICS] + RANDOM.normal(0, 0.2, (300, 30))
# Three contradictions, and one repair that is like no other.
CONTRADICTED = [np.flatnonzero(TOPICS[10:] != TOPICS[at])[at] + 10 for at in range(3)]
PROBLEMS[:3] = PROBLEMS[CONTRADICTED]
REPAIRS[5] = RANDOM.normal(size=30)
LOG = CaseBase(PROBLEMS, REPAIRS, "cosine", "solutions")
CATALOGUE = CaseBase(PROBLEMS, metric="cosine")
APART = cdist(PROBLEMS, PROBLEMS, "cosine")
ALIKE = 1 - cdist(REPAIRS, REPAIRS, "cosine")


@pytest.fixture(scope="module")
def default():
    return metacbr.maintain(LOG, k=1)


def test_the_default_shrinks_a_log_and_keeps_its_quality(default):
    assert len(default.kept) <= 100
    assert default.accuracy_before > 85
    assert default.evidence.loss < 1.5


def test_the_default_settles_no_conflict_and_loses_no_solution(default):
    assert {0, 1, 2, *CONTRADICTED, 5} <= set(default.kept)
    assert (1 - ALIKE[default.kept].max(axis=0) <= LOG.tolerance).all()
    assert set(default.guarded["guard"]) == {"conflict", "rare solution"}
    assert any("6 cases are in conflict" in each for each in default.warnings)


def test_a_size_outranks_conflicts_and_says_so():
    result = metacbr.maintain(LOG, k=1, keep=20, pin=[7])
    assert len(result.kept) == 20
    assert 7 in result.kept
    assert len(set(TOPICS[result.kept])) == 10
    assert any("unreviewed" in each for each in result.warnings)


def test_the_score_runs_from_chance_to_the_true_solution():
    training, test = np.arange(200), np.arange(200, 300)
    cases, held_out = (
        CaseBase(PROBLEMS[each], REPAIRS[each], "cosine", "solutions") for each in (training, test)
    )
    result = metacbr.maintain(cases, "none", k=1, test=held_out)
    found = ALIKE[test, APART[test][:, training].argmin(axis=1)].mean()
    chance = ALIKE[np.ix_(training, training)].mean()
    assert result.accuracy_after == pytest.approx(100 * (found - chance) / (1 - chance), abs=1e-3)


def test_a_reasoner_proposes_the_most_central_real_solution():
    sets = [{"x"}, {"a", "b"}, {"a", "b", "c"}, {"b", "c"}]
    cases = CaseBase([[0], [1], [2], [3]], sets, task="solutions")
    proposed = [metacbr.maintain(cases, "none", k=k).reasoner.predict([[0]])[0] for k in (1, 4)]
    assert proposed == [{"x"}, {"a", "b", "c"}]


def test_the_order_of_the_rows_does_not_matter(default):
    order = np.random.default_rng(1).permutation(300)
    shuffled = CaseBase(PROBLEMS[order], REPAIRS[order], "cosine", "solutions", ids=order)
    assert set(metacbr.maintain(shuffled, k=1).kept_ids) == set(default.kept)


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("name", ["enn", "renn_sequential", "tomek", "cnn", "cbe", "rc", "rmhc"])
def test_classic_editors_treat_solutions_that_match_or_not_as_classes(name, k):
    labels = np.where(np.arange(300) % 9 == 0, 0, TOPICS)
    plans = [{"step": each} for each in labels]
    kept = [
        metacbr.get_editor(name, **({} if name == "tomek" else {"k": k})).fit(each).sample_indices_
        for each in (
            CaseBase(PROBLEMS, labels, task="regression", tolerance=0),
            CaseBase(PROBLEMS, labels),
            CaseBase(PROBLEMS, plans, solution_similarity=lambda first, second: first == second),
        )
    ]
    if name in ("cnn", "rmhc"):  # These start from each class, so compare with one stratum.
        assert k > 1 or np.array_equal(kept[2], kept[0])
        assert 0 < len(kept[2]) < 300
    else:
        assert np.array_equal(kept[2], kept[1])


def test_conflicts_and_the_audit_find_contradictions():
    pairs = metacbr.conflicts(LOG)
    assert sorted(zip(pairs["row"], pairs["other_row"], strict=True)) == list(
        enumerate(CONTRADICTED)
    )
    suspects = metacbr.audit(LOG)
    assert set(suspects["row"][suspects["flagged"]]) == {0, 1, 2, 5}
    assert metacbr.duplicates(LOG)["conflicting"].all()


def test_a_conflict_is_found_behind_many_copies():
    problems = np.repeat([[0.0], [0.001], [1.0]], 40, axis=0)
    cases = CaseBase(problems, [{"a"}] * 40 + [{"b"}] * 80, task="solutions")
    pairs = metacbr.conflicts(cases, within=0.01)
    assert {*pairs["row"], *pairs["other_row"]} == set(range(80))


def test_a_paraphrase_is_neither_a_conflict_nor_a_suspect():
    said = ["replaced the left gasket", "the left gasket replaced", "tightened all loose screws"]
    texts = [said[at % 2] for at in range(20)] + [said[2]] * 19 + [" "]
    problems = np.repeat([[0.0], [1.0]], 20, axis=0)
    cases = CaseBase(problems, texts, task="solutions", solution_model=unit_words)
    assert list(cases.unlabelled) == [39]
    assert metacbr.conflicts(cases).empty
    assert not metacbr.audit(cases)["flagged"].any()


def test_texts_that_differ_only_in_a_figure_conflict():
    texts = [f"you may send it back to us within {days} days" for days in (30, 14)] + ["no", "no"]
    cases = CaseBase([[0], [0], [1], [1]], texts, task="solutions", solution_model=unit_words)
    assert cases.agree(cases.targets[:1], cases.targets[1:2]).all()
    assert metacbr.conflicts(cases)[["row", "other_row"]].to_numpy().tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("first", "second", "conflicts"),
    [
        ("you can return it", "you cannot return it", 1),
        ("you can", "you can't", 1),
        ("we do not refund it", "we don't refund it", 0),
        ("we replaced it", "we replaced it, no leaks", 0),
    ],
)
def test_a_text_conflicts_with_its_denial(first, second, conflicts):
    start = "if the parcel came late and the box was open or wet then"
    texts = [f"{start} {first}", f"{start} {second}", "ask", "ask"]
    cases = CaseBase([[0], [0], [1], [1]], texts, task="solutions", solution_model=unit_words)
    assert cases.agree(cases.targets[:1], cases.targets[1:2]).all()
    assert len(metacbr.conflicts(cases)) == conflicts


def test_alignment_is_given_for_the_whole_and_for_each_case():
    each = metacbr.describe(LOG, by_case=True)
    assert each["alignment"].mean() == pytest.approx(metacbr.describe(LOG)["value"]["alignment"])
    assert set(each.nsmallest(4, "alignment")["row"]) == {0, 1, 2, 5}


@pytest.mark.parametrize("within", [0, 0.15, 0.3, 1.0])
def test_every_deleted_case_has_a_stand_in(within):
    result = metacbr.maintain(CATALOGUE, within=within)
    assert APART[:, result.kept].min(axis=1).max() <= within + 1e-9
    first_come = []
    for case in range(300):
        first_come += [case] * bool(np.all(APART[case, first_come] > within + 1e-9))
    assert len(result.kept) <= len(first_come)
    reasons = result.reasons()
    stand_ins = reasons["decided_by"].str[0]
    assert APART[reasons["row"], stand_ins].max() <= within + 1e-9
    assert f"kept case {stand_ins[0]} stands in" in reasons["explanation"][0]


def test_with_no_solutions_the_default_deletes_only_copies():
    result = metacbr.maintain(CATALOGUE)
    assert len(result.deleted) == 3
    assert result.curve["accuracy"].iloc[0] < result.curve["accuracy"].iloc[-1]
    frame = pd.DataFrame({"size": [1, 1, np.nan, np.nan, 5], "colour": list("aabbc")})
    assert len(metacbr.maintain(CaseBase(frame)).kept) == 3


def test_real_queries_show_how_much_worse_the_matches_get():
    cases, queries = (CaseBase(each, metric="cosine") for each in np.split(PROBLEMS, [200]))
    result = metacbr.maintain(cases, keep=15, test=queries)

    def nearest(kept):
        return 100 - 100 * APART[200:, kept].min(axis=1).mean()

    assert result.accuracy_before == pytest.approx(nearest(np.arange(200)))
    assert result.accuracy_after == pytest.approx(nearest(result.kept))
    assert result.accuracy_after > max(nearest(np.arange(at, at + 15)) for at in range(0, 180, 15))
    assert set(result.reasoner.predict(PROBLEMS[200:])) <= set(result.kept_ids)


@pytest.mark.parametrize("cases", [LOG, CATALOGUE])
def test_there_is_a_report(cases):
    result = metacbr.maintain(cases, keep=30)
    assert result.evidence.measure in metacbr.report(result).html


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metacbr.maintain(LOG, "icf"), "no classes or enemies"),
        (lambda: metacbr.maintain(CATALOGUE, "enn"), "no solutions to judge"),
        (lambda: metacbr.maintain(LOG, tune=True), "Leave out tune"),
        (lambda: metacbr.maintain(LOG, within=0.1), "cases with no solutions"),
        (lambda: metacbr.maintain(CATALOGUE, within=0.1, keep=5), "within settles"),
        (lambda: metacbr.maintain(CATALOGUE, within=-1), "at least 0"),
        (lambda: metacbr.recommend(LOG), "classification, regression"),
        (lambda: metacbr.audit(CATALOGUE), "no solutions"),
        (lambda: metacbr.conflicts(CATALOGUE), "no solutions"),
        (lambda: CaseBase(PROBLEMS, REPAIRS), "task='solutions'"),
        (lambda: CaseBase(PROBLEMS, TOPICS, task="solutions"), "use the task regression"),
        (lambda: CaseBase([[0], [1]], [[1, 2], [1]], task="solutions"), "different lengths"),
        (lambda: CaseBase([[0], [1]], [{1}, "a"], task="solutions"), "Make them alike"),
        (lambda: CaseBase([[0], [1]], [1, 2], solution_similarity=max), "from -1 to 1"),
    ],
)
def test_what_has_no_meaning_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
