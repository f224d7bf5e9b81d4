"""Queries are read as their case base was, and given back with one more column."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import metacbr
from cbr.files import parse_frame, parsing_of, read_queries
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


@pytest.fixture
def parsing(cases):
    return json.loads(json.dumps(parsing_of(cases)))


def test_columns_go_by_name_and_are_read_as_in_the_case_base(cases, parsing, tmp_path):
    queries = read_queries(saved(tmp_path, "q.csv", QUERIES), parsing)
    expected = [[2000, FEBRUARY_1, 1, 1], [np.nan, np.nan, 0, 0]]
    np.testing.assert_equal(cases.encode(queries.frame), expected)
    assert (list(queries.ids), queries.labels) == (["q1", "q2"], None)


def test_a_test_file_has_labels_spelled_as_the_case_base_spells_them(cases, parsing, tmp_path):
    test = read_queries(tmp_path / "cases.csv", parsing)
    np.testing.assert_equal(cases.encode(test.frame), cases.values)
    assert list(test.labels) == ["01", "02", "01", "02"]


def test_a_frame_from_pandas_is_read_like_the_file(cases, parsing):
    frame = pd.read_csv(io.StringIO(CASES), sep=";", keep_default_na=False)
    assert frame["zip"].tolist() == [7, 10, 7, 10]
    np.testing.assert_equal(cases.encode(parse_frame(frame.iloc[:, ::-1], parsing)), cases.values)


def test_a_renamed_column_is_named(parsing, tmp_path):
    path = saved(tmp_path, "q.csv", QUERIES.replace("price", "prize"))
    with pytest.raises(metacbr.InputError, match=r"lacks .* 'price'.* If 'prize' is"):
        read_queries(path, parsing)
    with pytest.raises(metacbr.InputError, match=r"lacks .* 'price'"):
        parse_frame(pd.read_csv(path, sep=";"), parsing)


def test_the_queries_come_back_with_one_more_column(parsing, tmp_path):
    queries = read_queries(saved(tmp_path, "q.csv", QUERIES), parsing)
    head, first, second = QUERIES.splitlines()
    expected = f"{head};predicted\r\n{first};02\r\n{second};'=x\r\n"
    assert queries.with_column("predicted", ["02", "=x"], "out.csv").decode() == expected
    with pytest.raises(metacbr.InputError, match="has a column 'zip' already"):
        queries.check_writable("out.csv", "zip")


@pytest.mark.parametrize("given", [".csv", ".xlsx", ".arff"])
@pytest.mark.parametrize("wanted", [".tsv", ".xlsx", ".arff"])
def test_queries_in_any_format_are_answered_in_any(tmp_path, given, wanted):
    file = metacbr.load(saved(tmp_path, "c.csv", "x,colour,y\n1.5,red,a\n2,blue,b\n3,red,a\n"))
    file.write([0, 1, 2], tmp_path / f"q{given}")
    queries = read_queries(tmp_path / f"q{given}", parsing_of(file.cases))
    content = queries.with_column("predicted", ["b", "b", "a"], f"out{wanted}")
    answered = metacbr.read(saved(tmp_path, f"out{wanted}", content), ignore="y")
    np.testing.assert_equal(answered.values, file.cases.values)
    assert list(answered.labels) == ["b", "b", "a"]


def test_with_no_header_columns_go_by_position(tmp_path):
    cases = metacbr.read(saved(tmp_path, "c.data", "1,2,a\n3,4,b\n5,7,a\n"))
    queries = read_queries(saved(tmp_path, "q.data", "3,4\n"), parsing_of(cases))
    assert queries.frame.to_numpy().tolist() == [[3, 4]]


def test_a_case_base_made_in_python_reads_files_too(tmp_path):
    frame = pd.DataFrame({"n": [1.0, 2.0], "ok": [True, False], "day": pd.to_datetime([0, 1e15])})
    cases = metacbr.CaseBase(frame, [3, 4])
    frame.assign(y=[3, 4]).to_csv(tmp_path / "q.csv", index=False)
    queries = read_queries(tmp_path / "q.csv", parsing_of(cases, target="y"))
    np.testing.assert_equal(cases.encode(queries.frame), cases.values)
    assert queries.labels.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("document", "message"), [({"version": 99}, "version 99"), ({"version": 1}, "damaged")]
)
def test_a_record_that_cannot_be_read_is_refused(document, message):
    with pytest.raises(metacbr.InputError, match=message):
        parse_frame(pd.DataFrame({"x": [1]}), document)
