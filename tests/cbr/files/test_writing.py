"""What is written, and what never is."""

import csv
import datetime
import itertools
import os
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import metacbr
from cbr.runtime import storage
from tests.cbr.files.saving import saved
from tests.conftest import table


@pytest.fixture
def source(tmp_path):
    table(80).to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def test_kept_and_removed_hold_every_record_in_order(cli, source):
    run = cli("maintain", source, "-o", "a.csv", "--removed", "b.csv", "--editor=enn", "--json")
    kept = run.json["kept"]
    head, *records = source.read_bytes().splitlines(keepends=True)
    assert 0 < len(kept) < 80
    assert Path("a.csv").read_bytes() == head + b"".join(records[at] for at in kept)
    assert Path("b.csv").read_bytes() == head + b"".join(
        r for at, r in enumerate(records) if at not in kept
    )


@pytest.mark.parametrize("option", ["-o", "--removed", "--reasons", "--report", "--retain"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_never_overwritten(cli, source, option, link):
    link(source, "alias.csv")
    before = source.read_bytes()
    run = cli("maintain", source, "-o", "out.csv", option, "alias.csv", "--force", status=2)
    assert "is the input" in run.err
    assert source.read_bytes() == before
    assert not Path("out.csv").exists()


def test_another_file_needs_force(cli, source):
    Path("out.csv").write_text("precious")
    assert "--force" in cli("maintain", source, "-o", "out.csv", status=2).err
    assert Path("out.csv").read_text() == "precious"
    cli("maintain", source, "-o", "out.csv", "--force", "--editor", "none")
    assert Path("out.csv").read_bytes() == source.read_bytes()


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(metacbr.InputError, match="No space"):
        storage.write_atomically(tmp_path / "out", b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_workbook_keeps_values_and_types(tmp_path):
    rows = [("id", "when", "x", "ok", "label")]
    rows += [
        (f"00{n}", datetime.datetime(2024, 1, n), n / 7, n > 3, "ab"[n % 2]) for n in range(1, 7)
    ]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["A7"], book.active["A7"].data_type = "=1+1", "s"
    book.save(tmp_path / "in.xlsx")
    before = list(openpyxl.load_workbook(tmp_path / "in.xlsx").active.values)
    metacbr.load(tmp_path / "in.xlsx").write([1, 2, 5], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values) == [before[at] for at in (0, 2, 3, 6)]
    assert sheet["A4"].data_type == "s"
    book.active["C3"] = "=C2*2"
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(metacbr.InputError, match="C3 holds a formula"):
        metacbr.load(tmp_path / "in.xlsx")


@pytest.mark.parametrize("suffix", [".tsv", ".xlsx", ".arff", ".arff.gz"])
def test_another_ending_converts(source, tmp_path, suffix):
    file = metacbr.load(source)
    file.write(range(40), tmp_path / f"out{suffix}")
    cases = metacbr.read(tmp_path / f"out{suffix}")
    np.testing.assert_equal(cases.values, file.cases.values[:40])
    assert (list(cases.ids), list(cases.labels)) == (
        list(file.cases.ids[:40]),
        list(file.cases.labels[:40]),
    )


def test_users_text_is_never_a_formula(cli):
    frame = table(80).replace({"good": "=HYPERLINK(1)", "bad": "@x"})
    frame.assign(id="+" + frame["id"]).to_csv("in.csv", index=False)
    cli("maintain", "in.csv", "-o", "out.csv", "--reasons", "why.csv", "--editor=enn")
    cli("audit", "in.csv", "-o", "audit.xlsx")
    cells = [cell for row in csv.reader(Path("why.csv").read_text().splitlines()) for cell in row]
    assert "'=HYPERLINK(1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    assert set(pd.read_excel("audit.xlsx")["label"]) == {"=HYPERLINK(1)", "@x"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.csv", 'x; y ;label\r\n1,50;"a;b";{}\r\n2;c;"{}"\r\n3;c;good\r\n4;c;bad'),
        (
            "f.arff",
            "@attribute x real\n@attribute c {{good,bad}}\n@data\n1, {} % n\n{{0 2,1 {}}}\n",
        ),
        ("f.svm", "{} 1:0.50 # note\n{}  2:1\n"),
    ],
)
def test_relabelling_changes_those_cells_and_nothing_else(tmp_path, name, text):
    file = metacbr.load(saved(tmp_path, name, text.format("good", "bad")))
    content = file.render(file.cases.rows, name, relabelled={0: "bad", 1: "good"})
    assert content.decode() == text.format("bad", "good")


@pytest.mark.parametrize("suffix", [".xlsx", ".arff"])
def test_relabelling_and_deleting_together(source, tmp_path, suffix):
    before = metacbr.load(source)
    before.write(range(80), tmp_path / f"all{suffix}")
    other = {"good": "bad", "bad": "good"}[before.cases.labels[7]]
    for file in (before, metacbr.load(tmp_path / f"all{suffix}")):
        content = file.render(range(5, 80), f"out{suffix}", relabelled={7: other})
        after = metacbr.read(saved(tmp_path, f"out{suffix}", content))
        np.testing.assert_equal(after.values, before.cases.values[5:])
        assert np.flatnonzero(after.labels != before.cases.labels[5:]).tolist() == [2]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("failing_call", [1, 2, 3])
def test_outputs_change_together_or_not_at_all(cli, source, monkeypatch, step, failing_call):
    real = getattr(os, step)

    def on_a_full_disk(*arguments):
        if next(calls) == failing_call:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    Path("out.csv").write_text("old")
    outputs = ["-o", "out.csv", "--removed", "gone.xlsx", "--retain", "meta.json", "--force"]
    cli("maintain", source, "-o", "warm.csv", "--editor", "enn", "--retain", "meta.json")
    before, calls = files_in(source.parent), itertools.count(1)
    monkeypatch.setattr(os, step, on_a_full_disk)
    run = cli("maintain", source, *outputs, "--editor", "enn", "--seed", "1", status=2)
    assert re.fullmatch(r"metacbr: error: Cannot write \S+: No space left .*\n", run.err)
    assert files_in(source.parent) == before


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["-o", "nowhere/out.csv"], "folder is missing"),
        (["-o", "in.csv/out.csv"], "Not a directory"),
        (["-o", "."], "is a folder"),
        (["-o", "x" * 300], "too long"),
        (["-o", "out.svm"], "cannot be converted"),
        (["-o", "out.csv", "--reasons", "why.db"], "cannot be converted"),
        (["-o", "out.csv", "--removed", "OUT.csv"], "differ only in letter case"),
        (["-o", "out.csv", "--reasons", "out.csv"], "two outputs"),
        (["-o", "out.csv", "--retain", "damaged.json"], "damaged.json"),
        (["-o", "out.xlsx"], r"line 2: A workbook cannot hold the character"),
    ],
)
def test_an_impossible_output_is_found_before_the_work(cli, source, monkeypatch, outputs, message):
    source.write_text(source.read_text().replace("c0,", "c\a0,"))
    Path("damaged.json").write_text("{")
    before = files_in(source.parent)
    monkeypatch.setattr(metacbr, "maintain", pytest.fail)
    assert re.search(message, cli("maintain", source, *outputs, status=2).err)
    assert files_in(source.parent) == before


def test_reasons_are_compressed_if_the_name_says_so(cli, source):
    run = cli("maintain", source, "-o", "a.csv", "--editor=enn", "--reasons=why.csv.gz", "--json")
    assert len(pd.read_csv("why.csv.gz")) >= 80 - len(run.json["kept"]) > 0


def test_characters_that_reverse_text_are_escaped_in_the_terminal(cli, source):
    source.write_text(source.read_text().replace("id,a", "id,\u202ea\u2066"), encoding="utf-8")
    assert r"\u202ea\u2066" in cli("audit", source).out
    assert r"\u202ea\u2066" in cli("audit", source, "--target", "z", status=2).err


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_drafts_and_new_files_are_no_more_readable_than_their_source(source, monkeypatch):
    folder, modes = source.parent, []
    monkeypatch.setattr(os, "fsync", lambda draft: modes.append(os.fstat(draft).st_mode & 0o777))
    source.chmod(0o400)
    (folder / "old").touch(0o640)
    storage.write_together({folder / "new": b"1", folder / "old": b"2"}, private_as=[source])
    metacbr.load(source).write([0, 1], folder / "kept.csv")
    assert modes == [0o600] * 3
    assert [(folder / x).stat().st_mode & 0o777 for x in ("new", "old")] == [0o600, 0o640]


def test_the_next_run_removes_the_drafts_of_one_that_was_killed(tmp_path, monkeypatch):
    def killed(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(os, "replace", killed)
        patch.setattr(storage, "_remove", lambda scratch: None)
        storage.write_together({tmp_path / "state": b"1", tmp_path / "kept": b"2"})
    storage.write_atomically(tmp_path / "another", b"3")
    assert len(list(tmp_path.glob(".*.tmp"))) == 2
    storage.write_atomically(tmp_path / "state", b"4")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["another", "state"]


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_any_user_can_take_a_lock_that_another_made(tmp_path):
    with storage.locked(tmp_path / "state"):
        assert (tmp_path / ".state.lock").stat().st_mode & 0o777 == 0o666


def test_a_saved_reasoner_is_not_taken_for_a_state(cli, source):
    cli("maintain", source, "-o", "a.csv", "--editor=enn", "--save", "saved")
    assert "is a saved reasoner" in cli("update", "saved", source, "-o", "b.csv", status=2).err


WEIGHTED = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n1,a,{0.5}\n2,b\n4,b,{3}\n"


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl", "npz"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_arff_weights_survive_a_conversion_and_are_no_attribute(ending, tmp_path):
    metacbr.load(saved(tmp_path, "in.arff", WEIGHTED)).write([0, 1, 2], tmp_path / f"out.{ending}")
    converted = metacbr.load(tmp_path / f"out.{ending}")
    assert (converted.cases.table.names, list(converted.cases.labels)) == (("x",), list("abb"))
    converted.write([0, 1, 2], tmp_path / "back.arff")
    assert (tmp_path / "back.arff").read_text().endswith("@data\n1,'a',{0.5}\n2,'b'\n4,'b',{3}\n")


def test_a_libsvm_qid_survives_a_conversion(tmp_path):
    file = metacbr.load(saved(tmp_path, "in.svm", "1 qid:7 1:2\n0 qid:7 1:3\n1 qid:9 1:5\n"))
    file.write([1, 2], tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv")["libsvm_qid"]) == [7, 9]


def test_an_arff_weight_that_is_no_number_is_refused(tmp_path):
    with pytest.raises(metacbr.InputError, match="Line 7 has the weight 'much'"):
        metacbr.read(saved(tmp_path, "in.arff", WEIGHTED.replace("{3}", "{much}")))
