"""Twelve small files, each of a kind that breaks other tools."""

from pathlib import Path

import numpy as np
import pytest

import metacbr
from tests.conftest import numbered


def removed(cases, editor="enn"):
    kept = metacbr.get_editor(editor).fit(cases).sample_indices_
    return sorted(cases.ids[~np.isin(cases.rows, kept)])


def measures(cases):
    return metacbr.describe(cases, "all")


def test_01_conflicting_duplicates():
    cases = metacbr.read(numbered(1))
    for seed in range(5):
        assert removed(cases.take(np.random.default_rng(seed).permutation(9))) == ["d5"]
    reason = metacbr.maintain(cases, "enn").reasons().iloc[0]
    assert (reason["id"], reason["outvoted_for"]) == ("d5", "keep")
    assert "identical cases" in reason["explanation"]
    for editor in ("crr", "icf_redundancy", "rc_redundancy", "cnn", "mss", "compact"):
        assert not {"d1", "d2", "d3", "d4"} <= set(removed(cases, editor))


@pytest.mark.parametrize("editor", [None, "enn", "icf", "cnn"])
def test_02_order_and_spelling_do_not_matter(editor, tmp_path):
    head, *rows = numbered(2).read_text().splitlines()
    kept, path = set(), tmp_path / "cases.csv"
    for lines in (rows, rows[::-1], [row.replace("red", "a").replace("blue", "z") for row in rows]):
        path.write_text("\n".join([head, *lines]))
        cases = metacbr.read(path)
        kept.add(frozenset(cases.ids[metacbr.maintain(cases, editor).kept]))
    assert len(kept) == 1
    assert measures(cases).equals(measures(metacbr.read(numbered(2))))


def test_03_n2_by_hand():
    table = measures(metacbr.read(numbered(3)))
    assert table["value"][["N2", "N1", "N3"]].tolist() == pytest.approx([11 / 36, 2 / 6, 0])
    assert "plain ratio" in table["note"]["N2"]


def test_04_a_constant_column():
    both = metacbr.read(numbered(4)), metacbr.read(numbered(4), ignore=["flat"])
    assert [measures(cases)["value"]["F1"] for cases in both] == [18, 18]
    assert "population variances: high is easy" in measures(both[0])["note"]["F1"]
    assert both[0].neighbours(3).tolist() == both[1].neighbours(3).tolist()


def test_05_a_class_of_one():
    cases = metacbr.read(numbered(5))
    table, result = measures(cases), metacbr.maintain(cases)
    assert table["value"]["N3"] == pytest.approx(1 / 13)
    assert table["note"]["N2"].endswith(": z")
    assert "z" in cases.ids[result.kept]
    assert any("cannot be estimated" in warning for warning in result.warnings)


@pytest.mark.parametrize("editor", [["--aggressive"], ["--editor", "enn"]])
def test_06_a_class_is_wiped_out(cli, editor):
    run = cli("maintain", numbered(6), "-o", "out.csv", "--json", *editor)
    assert len(metacbr.read("out.csv").classes) == 3
    assert "scattered" in {each["label"] for each in run.json["guarded"]}
    run = cli("maintain", numbered(6), "-o", "bare.csv", "--no-guards", "--editor", "enn")
    assert "Lost altogether, with the guards off: class 'scattered'" in run.out


@pytest.mark.parametrize(
    ("target", "first"), [("as_01", "0"), ("as_12", "1"), ("as_text", "pass"), ("as_bool", "false")]
)
def test_07_label_spellings(target, first):
    others = {"as_01", "as_12", "as_text", "as_bool"} - {target}
    cases = metacbr.read(numbered(7), target, ignore=others)
    assert measures(cases)["value"][["N1", "N3"]].tolist() == pytest.approx([0.4, 0.2])
    assert (removed(cases), cases.labels[0]) == (["r3"], first)


def test_08_missing_labels(cli):
    run = cli("maintain", numbered(8), "-o", "out.csv")
    assert "r3 at line 4, r6 at line 7" in run.out
    assert {"r3,3,", "r6,12,?"} <= set(Path("out.csv").read_text().splitlines())
    with pytest.warns(UserWarning, match="no label"):
        assert list(metacbr.read(numbered(8)).classes) == ["up", "down"]


def test_09_ids_and_text(tmp_path):
    file = metacbr.load(numbered(9))
    cases, original = file.cases, numbered(9).read_bytes()
    assert cases.table.names == ("region", "sound", "load")
    assert np.argwhere(np.isnan(cases.values)).tolist() == [[2, 2]]
    assert (cases.ids[0], len(set(cases.ids))) == ("0007", 6)
    file.write([0, 1, 3, 4, 5], tmp_path / "out.csv")
    cut = original[original.index(b"0010") : original.index(b"9007199254740993")]
    assert (tmp_path / "out.csv").read_bytes() == original.replace(cut, b"")


def test_10_sparse_rows():
    file = metacbr.load(numbered(10))
    np.testing.assert_equal(file.cases.values, [[0.5, 1, 10], [0, 1, 0], [4, 0, 0], [5, 1, np.nan]])
    assert list(file.cases.table.categories[1]) == ["brass, plated", "cast iron"]
    assert list(file.cases.labels) == ["in service"] * 2 + ["to replace"] * 2
    assert measures(file.cases)["value"]["class_entropy"] == pytest.approx(1)
    assert "weights (1) are ignored" in repr(file)


def test_11_dates():
    days = metacbr.read(numbered(11)).values[:, 0] / 86_400
    np.testing.assert_equal(days - days[0], [0, 3, np.nan, 39])


def test_12_non_ascii(cli):
    cases = metacbr.read(numbered(12))
    assert cases.table.names == ("größe", "ort")
    assert list(cases.table.categories[1]) == ["São Tomé", "Łódź", "東京"]
    cli("maintain", numbered(12), "-o", "out.arff", "--report", "report.html")
    assert "übel" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("number", range(1, 13))
def test_keeping_everything_reproduces_the_file(cli, number):
    output = Path(f"out{numbered(number).suffix}")
    cli("maintain", numbered(number), "-o", output, "--editor", "none")
    assert output.read_bytes() == numbered(number).read_bytes()
