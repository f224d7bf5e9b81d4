from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from maintenance.composition import get_editor
from maintenance.context import Context
from maintenance.diagnosis.reasons import explain
from maintenance.editor import edit
from maintenance.guarded_editing import guarded_edit
from maintenance.guards import Guards
from tests import plain

INPUTS = Path(__file__).parents[1] / "inputs"
EDITORS = ["enn", "cnn", "icf", "drop3", "bbnr+crr", "any(enn,tomek)", "random"]


def names(size):
    return [f"case-{row}" for row in range(size)]


def check_every_reason(table, D, y, kept, k, tolerance=None):
    ids, everyone = names(len(y)), range(len(y))

    def decide(row, among):
        near = plain.neighbours(D, row, among, k)
        if tolerance is None:
            answer = plain.vote(y, near)
            return near, [c for c in near if y[c] == answer], answer, answer == y[row]
        return near, near, pytest.approx(y[near].mean()), abs(y[near].mean() - y[row]) <= tolerance

    assert table["row"].tolist() == np.flatnonzero(~kept).tolist()
    for stated in table.itertuples():
        _, backers, winner, was_right = decide(stated.row, everyone)
        deciders, _, answer, is_right = decide(stated.row, np.flatnonzero(kept))
        reason = "noise" if not was_right else "redundant" if is_right else "sacrificed"
        assert (stated.id, stated.label, stated.reason) == (ids[stated.row], y[stated.row], reason)
        assert stated.outvoted_by == ([] if was_right else [ids[c] for c in backers])
        assert pd.isna(stated.outvoted_for) if was_right else stated.outvoted_for == winner
        assert stated.decided_by == [ids[c] for c in deciders]
        assert (stated.decided_as, stated.solved) == (answer, is_right)
        assert stated.explanation.lower().startswith(reason)
        assert ("it right" if is_right else "it wrong") in stated.explanation
        assert all(name in stated.explanation for name in stated.outvoted_by + stated.decided_by)


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.parametrize(("kind", "k"), [("continuous", 3), ("missing", 1), ("duplicates", 4)])
def test_every_reason_matches_a_plain_recomputation(editor, kind, k):
    X, codes = plain.awkward(kind, 90)
    y = np.array(["red", "green", "blue"])[codes]
    cases = CaseBase(X, y, ids=names(90))
    kept = edit(get_editor(editor, k=k), cases)
    assert not kept.all()
    # Ties are settled on the engine's own distances, which differ from plain ones in the last bit.
    D = cases.neighbourhood.distances(np.arange(90), np.arange(90))
    np.testing.assert_allclose(D, plain.distances(X), atol=1e-12)
    check_every_reason(explain(cases, kept, k), D, y, kept, k)


def test_regression():
    X, _ = plain.awkward("continuous", 120)
    rng = np.random.default_rng(1)
    y, kept = X["a"].to_numpy() + rng.normal(0, 0.4, 120), rng.random(120) < 0.2
    table = explain(CaseBase(X, y, task="regression", ids=names(120)), kept)
    assert set(table["reason"]) == {"noise", "redundant", "sacrificed"}
    check_every_reason(table, plain.distances(X), y, kept, 3, tolerance=y.std() / 2)


def test_an_asymmetric_distance_runs_from_the_deleted_case():
    rng = np.random.default_rng(2)
    D, y, kept = rng.random((60, 60)), rng.integers(0, 2, 60), rng.random(60) < 0.3
    np.fill_diagonal(D, 0)
    check_every_reason(explain(CaseBase(D, y, "precomputed", ids=names(60)), kept), D, y, kept, 3)
    similar = CaseBase(
        range(60), y, similarity=lambda case, query: 1 - D[query, case], ids=names(60)
    )
    check_every_reason(explain(similar, kept), D, y, kept, 3)


def test_a_sequence_names_its_steps():
    cases = CaseBase(*plain.awkward("continuous", 90))
    edited = guarded_edit(get_editor("enn+cnn"), cases, Context(guards=Guards.none(cases)))
    table = explain(cases, edited.kept, steps=edited.steps)
    assert set(table["step"]) == {"enn", "cnn"}
    assert ((table["step"] == "enn") == (table["reason"] == "noise")).all()


def test_a_conflicting_duplicate_names_its_twins():
    frame = pd.read_csv(INPUTS / "01_conflicting_duplicates.csv", index_col=0)
    cases = CaseBase(frame.iloc[:, :-1], frame.iloc[:, -1])
    (sentence,) = explain(cases, edit(get_editor("enn"), cases))["explanation"]
    assert "'scrap' is outvoted by identical cases d1, d2 and d3, labelled 'keep'" in sentence


def test_a_tie_is_called_a_tie():
    cases = CaseBase([[0], [1], [2], [3]], list("abca"))
    (sentence,) = explain(cases, np.arange(4) > 0)["explanation"]
    assert "loses a tied vote to neighbour 1, labelled 'b'" in sentence


def test_rows_count_unlabelled_cases_and_dates_stay_dates():
    days = pd.date_range("2024-01-01", periods=4, unit="ns")
    cases = CaseBase([[0], [1], [2], [3]], ["a", None, "a", "a"], ids=days)
    table = explain(cases, np.array([True, False, False]))
    assert table["row"].tolist() == [2, 3]
    assert table["decided_by"].tolist() == [[days[0]], [days[0]]]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_nothing_deleted_and_nothing_kept(task):
    cases = CaseBase([[0], [1], [2]], [1, 1, 1], task=task)
    nothing, everything = explain(cases, np.ones(3, bool)), explain(cases, np.zeros(3, bool))
    assert nothing.empty
    assert list(nothing) == list(everything)
    assert everything["reason"].tolist() == ["sacrificed"] * 3
    assert everything["explanation"].str.contains("no case is kept").all()


def test_positions_are_not_taken_for_a_mask():
    with pytest.raises(InputError, match="boolean mask"):
        explain(CaseBase([[0], [1]], ["a", "b"]), [0, 1])
