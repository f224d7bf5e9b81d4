"""Queries are read as their case base was, and given back with one more column."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import metacbr
from cbr.cases.stored_schema import schema_from, schema_record
from cbr.cases.table import Table
from cbr.files import read_queries
from tests.cbr.files.saving import saved

CASES = (
    "id;price;when;zip;region;label\n"
    "a;1.200,50 €;31.01.2024;007;NA;01\n"
    "b;3,25 €;01.02.2024;010;EU;02\n"
    "c;-999;15.03.2024;007;NA;01\n"
    "d;2.000 €;16.03.2024;010;EU;02\n"
)
# By themselves, the price and the date would be ambiguous, and the zip code a number.
QUERIES = "region;extra;zip;when;price;id\r\nEU;x;010;01.02.2024;2.000;q1\r\nNA;y;007;;-999;q2\r\n"
FEBRUARY_1 = pd.Timestamp("2024-02-01").timestamp()


@pytest.fixture
def cases(tmp_path):
    return metacbr.load(saved(tmp_path, "cases.csv", CASES), nominal="zip", missing=-999).cases


def test_columns_go_by_name_and_are_read_as_in_the_case_base(cases, tmp_path):
    queries = read_queries(saved(tmp_path, "q.csv", QUERIES), cases.table)
    expected = [[2000, FEBRUARY_1, 1, 0], [np.nan, np.nan, 0, 1]]
    np.testing.assert_equal(cases.encode(queries.coded), expected)
    assert list(queries.coded.ids) == ["q1", "q2"]


def test_a_test_file_has_labels_spelled_as_the_case_base_spells_them(cases, tmp_path):
    test = read_queries(tmp_path / "cases.csv", cases.table, labelled=True)
    np.testing.assert_equal(cases.encode(test.coded), cases.values)
    assert list(test.coded.labels) == ["01", "02", "01", "02"]


def test_a_frame_from_pandas_is_read_like_the_file(cases):
    frame = pd.read_csv(io.StringIO(CASES), sep=";", keep_default_na=False)
    assert frame["zip"].tolist() == [7, 10, 7, 10]
    np.testing.assert_equal(cases.encode(frame.iloc[:, ::-1]), cases.values)


def test_a_renamed_column_is_named(cases, tmp_path):
    path = saved(tmp_path, "q.csv", QUERIES.replace("price", "prize"))
    with pytest.raises(metacbr.InputError, match=r"lacks .* 'price'.* If 'prize' is"):
        read_queries(path, cases.table)
    with pytest.raises(metacbr.InputError, match=r"lacks .* 'price'"):
        cases.encode(pd.read_csv(path, sep=";"))


def test_the_queries_come_back_with_one_more_column(cases, tmp_path):
    queries = read_queries(saved(tmp_path, "q.csv", QUERIES), cases.table)
    head, first, second = QUERIES.splitlines()
    expected = f"{head};predicted\r\n{first};02\r\n{second};'=x\r\n"
    assert queries.records.with_columns({"predicted": ["02", "=x"]}, "out.csv").decode() == expected
    with pytest.raises(metacbr.InputError, match="has a column 'zip' already"):
        queries.records.check_writable("out.csv", ["zip"])


@pytest.mark.parametrize("given", [".csv", ".xlsx", ".arff"])
@pytest.mark.parametrize("wanted", [".tsv", ".xlsx", ".arff"])
def test_queries_in_any_format_are_answered_in_any(tmp_path, given, wanted):
    file = metacbr.load(saved(tmp_path, "c.csv", "x,colour,y\n1.5,red,a\n2,blue,b\n3,red,a\n"))
    file.write([0, 1, 2], tmp_path / f"q{given}")
    queries = read_queries(tmp_path / f"q{given}", file.cases.table)
    content = queries.records.with_columns({"predicted": ["b", "b", "a"]}, f"out{wanted}")
    answered = metacbr.read(saved(tmp_path, f"out{wanted}", content), ignore="y")
    np.testing.assert_equal(answered.values, file.cases.values)
    assert list(answered.labels) == ["b", "b", "a"]


def test_with_no_header_columns_go_by_position(tmp_path):
    cases = metacbr.read(saved(tmp_path, "c.data", "1,2,a\n3,4,b\n5,7,a\n"))
    queries = read_queries(saved(tmp_path, "q.data", "3,4\n"), cases.table)
    assert queries.coded.values.tolist() == [[3, 4]]


def test_a_case_base_made_in_python_reads_files_too(tmp_path):
    frame = pd.DataFrame({"n": [1.0, 2.0], "ok": [True, False], "day": pd.to_datetime([0, 1e15])})
    cases = metacbr.CaseBase(frame, [3, 4])
    frame.assign(y=[3, 4]).to_csv(tmp_path / "q.csv", index=False)
    queries = read_queries(
        tmp_path / "q.csv", Table(cases.values, cases.schema.with_target_named("y")), labelled=True
    )
    np.testing.assert_equal(cases.encode(queries.coded), cases.values)
    assert queries.coded.labels.tolist() == [3, 4]


def test_a_stored_schema_codes_alike(cases):
    schema = schema_from(json.loads(json.dumps(schema_record(cases.schema))))
    frame = pd.read_csv(io.StringIO(CASES), sep=";", keep_default_na=False)
    np.testing.assert_equal(schema.code(frame).values, cases.values)


@pytest.mark.parametrize("units", ["-;-;-;-", ";[-];-;", "----;----;--;--"])
def test_a_row_of_dashes_under_the_header_is_no_query(cases, units, tmp_path):
    text = f"region;price;when;zip\n{units}\nEU;3,25;01.02.2024;010\nNA;-;15.03.2024;007\n"
    queries = read_queries(saved(tmp_path, "q.csv", text), cases.table)
    assert list(queries.records.line_numbers) == [3, 4]
