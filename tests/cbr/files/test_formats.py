"""What each format declares, and what it needs in order to give its records back."""

import datetime
import io
import json
import re
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import metacbr
from cbr.files import read_queries
from cbr.files.formats.parquet import batches, writing
from tests.cbr.files.saving import saved, uses_in
from tests.conftest import INPUTS

RECORDS = INPUTS / "records"
KEPT = [1, 2, 7, 8, 30]


def written(name, output=None, kept=KEPT, labels=None, **options):
    file = metacbr.load(RECORDS / name, **options)
    file.check_writable(output or name)
    return io.BytesIO(file.render(kept, output or name, labels))


def parquet(folder, **columns):
    size = len(next(iter(columns.values())))
    usual = {"x": np.arange(size) % 3 / 2, "label": ["a", "b"] * (size // 2)}
    pq.write_table(pa.table(columns | usual), folder / "in.parquet")
    return metacbr.load(folder / "in.parquet", ignore=list(range(len(columns))))


@pytest.mark.parametrize("name", ["range_index.parquet", "named_index.parquet"])
def test_the_index_of_a_frame_is_the_id_and_stays(name):
    frame, file = pd.read_parquet(RECORDS / name), metacbr.load(RECORDS / name)
    assert file.records.grid.columns[0].is_index
    pd.testing.assert_frame_equal(pd.read_parquet(written(name)), frame.iloc[KEPT])
    assert list(pd.read_csv(written(name, "o.csv"))["customer"]) == list(frame.index[KEPT])
    joined = file.records.take([1, 2]).joined(file.records.take([7, 8, 30])).to_bytes(name)
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(joined)), frame.iloc[KEPT])


def test_an_unnamed_range_stays_and_is_no_column(tmp_path):
    frame = pd.read_parquet(RECORDS / "range_index.parquet").rename_axis(None)
    file = metacbr.load(saved(tmp_path, "in.parquet", frame.to_parquet()))
    assert list(uses_in(file)) == list(frame)
    kept = pd.read_parquet(io.BytesIO(file.render(KEPT, "o.parquet")))
    pd.testing.assert_frame_equal(kept, frame.iloc[KEPT])
    assert list(pd.read_csv(io.BytesIO(file.render(KEPT, "o.csv")))) == list(frame)


@pytest.mark.parametrize("ignored", [[], ["valid_to"]])
def test_int96_reaches_the_year_9999(ignored):
    given = pq.read_table(RECORDS / "int96.parquet", coerce_int96_timestamp_unit="us")[1:]
    kept, name = range(1, 60), "int96.parquet"
    assert max(given["valid_to"].to_pylist()).year == 9999
    content = written(name, kept=kept, ignore=ignored)
    assert pq.read_table(content, coerce_int96_timestamp_unit="us").equals(given)
    assert b"9999-12-31" in written(name, "o.csv", kept, ignore=ignored).read()


def test_typed_cells_keep_every_digit():
    text = written("typed_cells.parquet", "o.csv", [0]).read().decode()
    assert text.splitlines()[1].startswith(
        "c0,100000000000000001,00000,0:01:00,2024-07-01T09:00:00+09:00"
    )
    row = list(openpyxl.load_workbook(written("typed_cells.parquet", "o.xlsx", [0])).active.values)[
        1
    ]
    assert row[1:5] == (
        "100000000000000001",
        "00000",
        datetime.timedelta(minutes=1),
        "2024-07-01T09:00:00+09:00",
    )
    ids = pd.read_excel(written("long_ids.parquet", "o.xlsx"), dtype=object)["id"]
    assert list(map(int, ids)) == list(pd.read_parquet(RECORDS / "long_ids.parquet")["id"][KEPT])


def test_rare_types_are_spelled_out(tmp_path):
    file = parquet(
        tmp_path,
        sum=[Decimal("12345678901234567890.12"), None] * 2,
        at=pa.array([1, None] * 2, pa.timestamp("ns")),
        blob=[b"\xff\x00", None] * 2,
        tags=[["b", "a"], None] * 2,
        nested=[{"views": "v"}, None] * 2,
    )
    assert json.loads(file.render([0], "o.jsonl")) == {
        "sum": "12345678901234567890.12",
        "at": "1970-01-01T00:00:00.000000001",
        "blob": "/wA=",
        "tags": ["b", "a"],
        "nested": {"views": "v"},
        "x": 0,
        "label": "a",
    }
    for suffix in (".csv", ".xlsx", ".arff", ".npz", ".yaml"):
        file.write(range(4), tmp_path / f"out{suffix}")
        assert len(metacbr.load(tmp_path / f"out{suffix}").cases) == 4


def test_a_period_is_not_written_as_its_count(tmp_path):
    months = pd.period_range("2020", periods=4, freq="M")
    frame = pd.DataFrame({"month": months, "x": [1, 2, 3, 4], "label": [*"abab"]})
    file = metacbr.load(saved(tmp_path, "in.parquet", frame.to_parquet()))
    assert file.render([1], "o.csv").split()[1] == b"2020-02,2,b"
    assert list(pd.read_parquet(io.BytesIO(file.render([1], "o.parquet")))["month"]) == [months[1]]


def test_text_gets_a_type_only_where_that_loses_nothing(tmp_path):
    rows = [
        f"00{n},{10**17 + n}.5,{n} kg,{n or -999},0{n}:30,1{n + 3}.01.2024,{'ab'[n % 2]}\n"
        for n in range(6)
    ]
    path = saved(tmp_path, "in.csv", "code,long,mass,n,time,day,label\n" + "".join(rows))
    file = metacbr.load(path, missing=-999)
    (row,) = pq.read_table(io.BytesIO(file.render([0], "o.parquet"))).to_pylist()
    day = datetime.datetime(2024, 1, 13)
    assert list(row.values()) == ["000", f"{10**17}.5", "0 kg", -999, "00:30", day, "a"]
    assert file.render([0], "o.tsv").decode().splitlines()[1] == rows[0].strip().replace(",", "\t")
    declared = re.findall(r"@attribute \S+ (\w+)", file.render([0], "o.arff").decode())
    assert declared == ["string", "string", "numeric", "numeric", "numeric", "date"]


def test_dictionaries_keep_their_order_and_only_the_kept_values(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(writing, "_ROW_GROUP_BYTES", 1)
    sizes = pd.Categorical([*"LLMMSSXX"], [*"SMLX"], ordered=True)
    inner = pa.StructArray.from_arrays([pa.array(sizes)], ["size"])
    file = parquet(tmp_path, size=pa.array(sizes), inner=inner)
    kept = pq.read_table(io.BytesIO(file.render([0, 2, 4], "o.parquet")))
    assert list(kept["size"].to_pandas().cat.categories) == [*"SML"]
    assert "X" not in kept.flatten()["inner.size"].combine_chunks().dictionary.to_pylist()
    for output in ("o.parquet", "o.arff"):
        content = written("dictionary.parquet", output, ignore=["email"])
        path = saved(tmp_path, output, content.read())
        assert len(metacbr.load(path, nominal=["email"]).records.grid.columns[1].text()) == 5
    assert path.read_text().count("@example.com") == 5
    assert len(pd.read_parquet(tmp_path / "o.parquet")["email"].cat.categories) == 5


def test_a_class_label_goes_by_its_names():
    name = "classlabel_minus_one.parquet"
    given, cases = pq.read_table(RECORDS / name), metacbr.load(RECORDS / name).cases
    codes = np.array(given["label"])
    assert list(cases.labels) == [["refund", "delivery", "login"][x] for x in codes if x >= 0]
    kept = pq.read_table(written(name, kept=[0, 1], labels={0: "login"}))
    assert kept["label"].to_pylist() == [2, codes[1]]
    assert kept.schema.equals(given.schema, check_metadata=True)


def test_class_labels_of_another_order_are_coded_as_the_first_file_codes_them(tmp_path):
    first, later = (metacbr.load(path) for path in sorted(RECORDS.glob("classlabel_month*")))
    content = first.records.joined(later.records).to_bytes("o.parquet")
    both = metacbr.load(saved(tmp_path, "o.parquet", content))
    assert list(both.cases.labels) == [*first.cases.labels, *later.cases.labels]
    assert pq.read_schema(both.path).equals(pq.read_schema(first.path), check_metadata=True)


@pytest.mark.parametrize("name", ["empty_name.parquet", "string_view.parquet"])
def test_unusual_parquet_files_come_back(name):
    given, kept = pq.read_table(RECORDS / name), pq.read_table(written(name))
    assert (kept.schema, kept.to_pylist()) == (given.schema, [given.to_pylist()[x] for x in KEPT])
    assert len(pd.read_csv(written(name, "o.csv"))) == len(KEPT)


def test_every_array_of_the_cases_length_loses_the_same_rows(tmp_path):
    given = dict(np.load(RECORDS / "device_id.npz"))
    given |= {"test_score": np.arange(170.0), "value": np.arange(170), "names": np.arange(3)}
    given["image"] = np.zeros((170, 2, 3), np.uint8)
    np.savez(tmp_path / "in.npz", **given)
    records = metacbr.load(tmp_path / "in.npz").records.take(KEPT)
    for each in (records, records.take([]).joined(records)):
        kept = np.load(io.BytesIO(each.to_bytes("o.npz")))
        for name in given.keys() - {"names"}:
            np.testing.assert_array_equal(kept[name], given[name][KEPT], strict=True)


def test_the_last_key_is_the_target_even_if_the_first_record_has_none(tmp_path):
    first, *others = (RECORDS / "null_on_first_line.jsonl").read_text().splitlines(keepends=True)
    for line in (first, first.replace(',"kind":null', "")):
        summary = metacbr.load(saved(tmp_path, "f.jsonl", "".join([line, *others]))).summary
        assert (summary["target"], summary["unlabelled"]) == ("kind", 1)


def test_a_list_of_labels_is_a_set(cli, tmp_path):
    some_empty = metacbr.load(RECORDS / "label_lists_some_empty.jsonl").cases
    assert sorted(some_empty.classes) == ["delivery", "login", "refund"]
    assert 0 in some_empty.unlabelled
    classes = metacbr.load(RECORDS / "label_lists_two_orders.jsonl").cases.classes
    assert sorted(classes) == ['["big", "small"]', "big", "small"]
    lists = RECORDS / "label_one_item_lists.jsonl"
    pd.read_json(lists, lines=True).to_parquet("lists.parquet")
    for path, output in ((lists, "o.jsonl"), ("lists.parquet", "o.parquet"), (lists, "p.parquet")):
        cli("apply", path, RECORDS / "label_lists_decisions.csv", "-o", output)
    assert json.loads(Path("o.jsonl").read_text().splitlines()[1])["label"] == ["refund"]
    assert [list(pd.read_parquet(f"{x}.parquet")["label"][1]) for x in "op"] == [["refund"]] * 2


@pytest.mark.parametrize(
    "name", ["array_of_records.json", "cases_by_key.json", "cases_as_yaml.yaml"]
)
def test_a_whole_document_comes_back_in_its_form(name):
    content, file = (RECORDS / name).read_bytes(), metacbr.load(RECORDS / name)
    given = yaml.safe_load(content)
    assert (len(file.cases), file.render(range(len(given)), name)) == (len(given), content)
    if isinstance(given, dict):
        assert list(file.cases.ids) == list(given)
    for kept in ([1, 2, 7], [len(given) - 1], []):
        for output in (name, "o.json", "o.yml"):
            expected = [list(given)[at] for at in kept]
            if isinstance(given, dict) and (kept or output != "o.yml"):
                expected = {key: given[key] for key in expected}
            assert yaml.safe_load(written(name, output, kept)) == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_yaml_keeps_its_comments_and_styles(tmp_path, line_end):
    head, tail = "\ufeff---\n", "# The end.\n"
    records = [
        "# Zürich 😀\n- x: 1.50\n  label: {}  # sure\n",
        "# Second\n-\n  x: 2\n  note: |\n    a\n    # b\n  label: {}\n\n",
        "- {{x: 3, label: {}}}\n",
        "- x: 4\n  label: {}\n  note: |\n    c\n",
    ]

    def text(labels):
        body = "".join(each.format(x) for each, x in zip(records, labels, strict=True) if x)
        return (head + body + tail).replace("\n", line_end).encode()

    file = metacbr.load(saved(tmp_path, "f.yaml", text("abab")), "label", ignore=["note"])
    assert file.render([1, 2], "o.yaml") == text([None, "b", "a", None])
    assert file.render(range(4), "o.yaml", dict(enumerate(["no", *"abc"]))) == text(
        ["'no'", *"abc"]
    )
    queries = read_queries(file.path, file.cases.table).records
    answered = yaml.safe_load(queries.with_columns({"p": "wxyz", "q": range(4)}, "o.yaml"))
    given = yaml.safe_load(text("abab"))
    assert answered == [each | {"p": "wxyz"[at], "q": at} for at, each in enumerate(given)]


def test_yaml_whose_records_share_anchors_is_only_converted(tmp_path):
    text = "a: &a {x: 1, y: p}\nb: {<<: *a, x: 2}\nc: {x: 3, y: q}\nd: {x: 4, y: q}\n"
    file = metacbr.load(saved(tmp_path, "f.yaml", text), "y")
    with pytest.raises(metacbr.InputError, match="share anchors"):
        file.check_writable("o.yaml")
    assert json.loads(file.render([1], "o.json")) == [{"id": "b", "x": 2, "y": "p"}]


@pytest.mark.parametrize("suffix", [".db", ".sqlite", ".xls", ".feather", ".pkl", ".csv.zip"])
def test_an_ending_of_a_format_that_is_not_written_is_refused(suffix):
    with pytest.raises(metacbr.InputError, match="cannot be converted"):
        metacbr.load(RECORDS / "null_on_first_line.jsonl").check_writable(f"kept{suffix}")


def test_our_own_apostrophes_are_not_read_as_text(tmp_path):
    first, later = (metacbr.load(path, "label") for path in sorted(RECORDS.glob("signed_labels_*")))
    content = first.records.joined(later.records).to_bytes("o.csv")
    assert (b",+pos" in content, b",'+pos" in content) == (False, True)
    both = metacbr.load(saved(tmp_path, "o.csv", content))
    assert list(both.cases.labels) == [*first.cases.labels, *later.cases.labels]
    assert both.render([0], "p.csv", {0: "+pos"}).endswith(b",'+pos\r\n")


@pytest.mark.parametrize("form", ["${}", "{}%", "{} kg", '"{},5 €"'])
@pytest.mark.parametrize("output", ["o.csv", "o.xlsx", "o.jsonl"])
def test_a_new_number_is_written_in_its_columns_style(tmp_path, form, output):
    text = "x,y\n" + "".join(f"{n % 5},{form.format(n)}\n" for n in range(12))
    records = metacbr.load(saved(tmp_path, "f.csv", text), task="regression").records
    for each in (records, records.take([]).joined(records)):
        path = saved(tmp_path, output, each.relabelled({0: 1234.5}).to_bytes(output))
        assert metacbr.load(path, task="regression").cases.labels[0] == 1234.5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Zürich", "±", "€", "Ñ", "…"])
def test_any_encoding_but_utf_8_is_named(tmp_path, encoding, word):
    text = "x,label\n" + "1,a\n2,b\n" * 200 + f"3,{word}\n"
    file = metacbr.load(saved(tmp_path, "f.csv", text.encode(encoding)))
    assert file.cases.labels[-1] == word
    assert (f"read as {encoding}" in repr(file)) == (not encoding.startswith("utf-8"))


def test_one_stray_byte_is_told():
    assert "read as cp1252" in repr(metacbr.load(RECORDS / "one_stray_byte.csv"))


@pytest.mark.parametrize("separator", ",;|")
def test_rows_are_split_as_the_header_is(tmp_path, separator):
    frame = pd.read_csv(RECORDS / "comma_csv_split_at_spaces_orders.csv")
    file = metacbr.load(saved(tmp_path, "f.csv", frame.to_csv(sep=separator, index=False)))
    assert list(uses_in(file)) == ["note", "sizes", "label"]


def test_a_column_of_sentences_is_not_split(tmp_path):
    np.save(tmp_path / "X.npy", np.eye(6))
    labels = saved(tmp_path, "y.csv", "label\n" + "card lost\ntop up\n" * 3)
    assert list(metacbr.read(tmp_path / "X.npy", labels=labels).classes) == ["card lost", "top up"]
    with pytest.raises(metacbr.InputError, match="fewer columns"):
        metacbr.read(labels)


def test_a_missing_code_leaves_the_other_numbers_as_written():
    frame = pd.read_csv(RECORDS / "missing_code.csv", na_values=[-999])
    cases = metacbr.load(RECORDS / "missing_code.csv", missing=-999).cases
    np.testing.assert_equal(cases.values, frame[["a", "b", "c"]].to_numpy())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("spark_sparse.parquet", "sparse vectors"),
        ("scipy_sparse.npz", "sparse matrix"),
        ("embedding_ellipsis.csv", "as Python prints"),
        ("embedding_nested.csv", "as Python prints"),
        ("embedding_np_float32.csv", "as Python prints"),
        ("embedding_tensor_only.csv", "as Python prints"),
        ("", "is a folder"),
    ],
)
def test_a_refusal_names_its_cause(name, message):
    with pytest.raises(metacbr.InputError, match=message):
        metacbr.load(RECORDS / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"x": {"0": 1, "1": 2}, "y": {"0": "a", "1": "b"}}', "each column to its values"),
        ('{"x": {"p": 1, "q": 2}, "y": {"p": "a", "q": "b"}}', "each column to its values"),
        ('{"cases": [{"x": 1, "y": "a"}]}', "neither a list of records"),
        ('{"a": {"x": 1, "y": "p"}, "a": {"x": 2, "y": "q"}}', "same key"),
        ('[\n{"x": 1, "y": "a"},\n{"x": 2', "not whole JSON .* line 3"),
        ("[]", "no cases"),
    ],
)
def test_other_json_is_refused(tmp_path, content, message):
    with pytest.raises(metacbr.InputError, match=message):
        metacbr.load(saved(tmp_path, "f.json", content))


def test_a_database_is_named_as_one(tmp_path):
    with closing(sqlite3.connect(tmp_path / "cases.db")) as database:
        database.execute("create table cases (x, label)")
    with pytest.raises(metacbr.InputError, match="SQLite"):
        metacbr.load(tmp_path / "cases.db")
