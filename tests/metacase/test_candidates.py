"""A candidate is data: its parameters and its size survive pools, trials and storage."""

import numpy as np
import pytest

import metacbr
from metacase.base.metacases import MetaCaseBase
from tests.conftest import table

FRAME = table(200, flip_y=0.2)
X, Y = FRAME.iloc[:, 1:-1], FRAME["label"]
CASES = metacbr.CaseBase(X, Y)


def bare(name, **parameters):
    return metacbr.get_editor(name, **parameters).fit(X, Y).sample_indices_.tolist()


def test_one_editor_with_two_ks_is_two_candidates():
    trials = metacbr.maintain(CASES, ["enn(k=1)", "enn(k=9)"]).trials.set_index("editor")
    assert trials["deleted"]["enn(k=1)"] != trials["deleted"]["enn(k=9)"]


def test_two_names_for_one_candidate_are_tried_once():
    result = metacbr.maintain(CASES, ["renn", "renn_batch", "renn(k=3)", "cnn"])
    assert sorted(result.trials["editor"]) == ["cnn", "renn"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda editor: editor,
        lambda editor: metacbr.Sequence([editor, "none"]),
        lambda editor: metacbr.Committee([editor]),
    ],
)
def test_an_object_keeps_its_own_k(wrap):
    result = metacbr.maintain(CASES, wrap(metacbr.get_editor("enn", k=9)))
    assert result.kept.tolist() == bare("enn", k=9) != bare("enn")
    assert "enn(k=9)" in result.editor


def test_an_object_with_no_k_of_its_own_takes_the_runs():
    assert metacbr.maintain(CASES, metacbr.get_editor("enn"), k=7).kept.tolist() == bare("enn", k=7)


@pytest.mark.parametrize(
    "editor",
    ["enn(metric=cosine)", "none+enn(metric=cosine)", metacbr.get_editor("enn", metric="cosine")],
    ids=str,
)
def test_an_editor_runs_under_its_own_metric(editor):
    kept = metacbr.maintain(CASES, editor).kept.tolist()
    assert kept == bare("enn", metric="cosine") != bare("enn")


def test_an_unknown_metric_of_an_editor_is_named():
    with pytest.raises(metacbr.InputError, match="no metric 'cosin'"):
        metacbr.maintain(CASES, "enn(metric=cosin)")


def test_retaining_one_k_leaves_another_alone(tmp_path):
    path = tmp_path / "meta.json"
    first, second = (metacbr.maintain(CASES, each, retain=path) for each in ("enn", "enn(k=25)"))
    deleted = MetaCaseBase.load(path).outcomes("deleted").iloc[0]
    assert deleted["enn"] == pytest.approx(len(first.deleted) / 2)
    assert deleted["enn(k=25)"] == pytest.approx(len(second.deleted) / 2)
    assert deleted["enn"] != deleted["enn(k=25)"]


def test_a_retained_size_is_a_share_of_the_whole(tmp_path):
    first = metacbr.maintain(CASES, "icf", keep="50%", retain=tmp_path / "meta.json")
    again = metacbr.maintain(CASES, meta=tmp_path / "meta.json", aggressive=True)
    assert len(first.kept) == 100
    assert again.kept.tolist() == first.kept.tolist()


def test_a_plug_in_that_raises_input_error_is_passed_over():
    class Fussy(metacbr.Editor):
        def select(self, cases):
            raise metacbr.InputError("I need more cases.")

    result = metacbr.maintain(CASES, [Fussy(), "icf"])
    assert result.editor == "icf"
    assert any("'Fussy'" in each and "I need more cases" in each for each in result.warnings)


def test_objects_that_differ_in_a_long_parameter_are_two_candidates():
    class Listed(metacbr.Editor):
        def __init__(self, rows=None):
            self.rows = rows

        def select(self, cases):
            return np.isin(cases.rows, self.rows)

    first = np.arange(2000) % 100
    second = np.where(np.arange(2000) == 1000, 150, first)  # numpy prints the two alike.
    assert len(metacbr.maintain(CASES, [Listed(first), Listed(second)]).trials) == 2


def test_the_report_leaves_the_result_as_it_was():
    result = metacbr.maintain(CASES, "icf")
    before = result.to_json()
    assert f"Kept {len(result.kept)} of 200" in metacbr.report(result).html
    assert result.to_json() == before
