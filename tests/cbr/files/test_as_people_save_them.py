"""Columns, layouts and formats that other programs write, each with what it means."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import metacbr
from cbr.checks import column_findings
from tests.cbr.files.saving import FILES, saved, uses_in


def seconds(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


def accuracy(cases):
    return 100 * cases.solved(3).mean()


@pytest.mark.parametrize(
    ("name", "counter"),
    [("r_rownames_after_filter.csv", "column1"), ("employee_number.csv", "EmployeeNumber")],
)
def test_a_counter_with_gaps_is_the_id_and_read_says_so(name, counter):
    with pytest.warns(UserWarning, match=f"Taken for the id: '{counter}'"):
        cases = metacbr.read(FILES / name)
    assert (cases.table.names, list(cases.ids[:3])) == (("size", "weight"), ["5", "13", "15"])
    assert 35 < accuracy(cases) < 65


@pytest.mark.parametrize(
    ("name", "column", "use"),
    [
        ("ticket_codes.csv", "ticket", "text"),
        ("one_word_among_small_codes.csv", "cylinders", "nominal"),
    ],
)
def test_codes_with_letters_are_not_numbers(name, column, use):
    file = metacbr.load(FILES / name)
    assert uses_in(file)[column] == use
    assert f"Column '{column}' is not read as numbers" in repr(file)


def test_read_warns_of_a_column_that_is_left_out():
    with pytest.warns(UserWarning, match="Left out: 'ticket'"):
        metacbr.read(FILES / "ticket_codes.csv")


def test_a_passenger_list(tmp_path):
    tickets = ["A/5 21171", "113803", "373450", "PC 17599", "330877", "17463", "349909", "LINE"]
    rows = [
        f'{n + 1},{n % 2},{n % 3 + 1},"Name{n}, Mr. A (B ""C"")",{"" if n % 5 else n / 2},'
        f"{tickets[n % 8]}{n // 9},{f'C{n}' if n % 4 == 0 else ''},{'SCQ'[n % 3]}\n"
        for n in range(200)
    ]
    text = "PassengerId,Survived,Pclass,Name,Age,Ticket,Cabin,Embarked\n" + "".join(rows)
    uses = uses_in(metacbr.load(saved(tmp_path, "train.csv", text), "Survived"))
    assert " ".join(uses.values()) == "id target numeric text numeric nominal text nominal"


@pytest.mark.parametrize(
    ("name", "first_values"),
    [
        ("negative_currency.csv", [-230.51, 757.73]),
        ("accounting_negatives.csv", [-230.51, 757.73]),
        ("detection_limit.csv", [0.05, 0.05]),
        ("german_short_year.csv", [seconds(2021, 5, 11), seconds(2021, 1, 17)]),
        ("compact_iso_dates.csv", [seconds(2021, 1, 17), seconds(2021, 1, 3)]),
        ("time_of_day.xlsx", [8 * 3600 + 2 * 60, 20 * 3600 + 43 * 60]),
        ("trailing_comma_rows.csv", [6.29, 7.07]),
        ("single_quoted.csv", [6.29, 7.07]),
    ],
)
def test_amounts_dates_and_rows(name, first_values):
    cases = metacbr.load(FILES / name).cases
    assert (cases.values[:2, 0].tolist(), cases.table.nominal[0]) == (first_values, False)
    assert (cases.values.shape, list(cases.classes)) == ((60, 2), ["a", "b"])


def test_a_limit_of_detection_is_named():
    with pytest.warns(UserWarning, match=r"'lead' has limits such as '<0\.05' at line 2"):
        metacbr.read(FILES / "detection_limit.csv")


def test_a_sentinel_is_named_and_can_be_made_missing():
    with pytest.warns(UserWarning, match="'income' has 99999999 .* --missing=99999999"):
        as_it_stands = metacbr.read(FILES / "sentinel_99999999.csv")
    corrected = metacbr.load(FILES / "sentinel_99999999.csv", missing=99999999)
    assert (corrected.summary["missing_cells"], corrected.summary["cautions"]) == (3, [])
    assert accuracy(as_it_stands) < 70 < 90 < accuracy(corrected.cases)


def test_copies_of_the_target_are_doubted():
    doubts = column_findings(metacbr.read(FILES / "leak_copy_of_target.csv"))
    assert {each.column for each in doubts if each.kind == "leak"} == {"left_flag", "left_reason"}


def test_a_surname_and_a_constant_are_doubted():
    with pytest.warns(UserWarning, match="Constant.*'country'"):
        cases = metacbr.read(FILES / "surname_postcode.csv")
    assert [each.column for each in column_findings(cases)] == ["surname"]


def test_a_header_that_is_one_name_short():
    cases = metacbr.read(FILES / "r_write_table.txt")
    assert (len(cases), cases.table.names, cases.ids[0]) == (120, ("size", "weight"), "1")


def test_apostrophes_as_quotes():
    table = metacbr.read(FILES / "single_quoted.csv").table
    assert (table.names[1], table.decoded().iloc[1, 1]) == ("home town", "Port Ann, East")


def test_a_time_at_the_end_of_each_line_is_not_libsvm():
    file = metacbr.load(FILES / "timestamp_last.csv", "class")
    assert (file.summary["format"], uses_in(file)["when"]) == ("csv", "date")


@pytest.mark.parametrize(
    ("name", "target", "size", "attributes"),
    [
        ("orange_three_line_header.csv", "kind", 60, ("size", "weight")),
        ("orange_one_line_flags.csv", "kind", 60, ("size", "weight")),
        ("orange_attr_space.tab", "kind", 12, ("x", "colour")),
        ("keel_inputs_only.dat", "c", 3, ("x", "y")),
        ("keel_nolist.dat", "c", 2, ("x", "y")),
    ],
)
def test_a_header_declares_the_target(name, target, size, attributes):
    file = metacbr.load(FILES / name)
    assert (file.summary["target"], len(file.cases)) == (target, size)
    assert (file.cases.table.names, list(file.cases.classes)) == (attributes, ["a", "b"])


def test_what_orange_calls_missing():
    file = metacbr.load(FILES / "orange_na.tab")
    assert (file.summary["unlabelled"], file.summary["missing_cells"]) == (2, 2)
    assert list(file.cases.classes) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("attr_weight.arff", [1, 0, 2, 1]),
        ("mixed_sep.arff", [1, 2, 3, 4]),
        ("d_D.arff", [seconds(2020, 1, 1), seconds(2020, 7, 18)]),
        ("d_k.arff", [seconds(2020, 1, 1, 9), seconds(2020, 1, 1, 0)]),
        ("d_zzz.arff", [seconds(2020, 1, 1, 17), seconds(2020, 1, 2, 17)]),
        ("d_yy.arff", [seconds(year, 1, 1) for year in (1950, 1968, 1969, 2020)]),
        ("sparse_date.arff", [seconds(2020, 1, 1), 0, seconds(2020, 1, 3)]),
    ],
)
def test_arff_as_weka_reads_it(name, values):
    assert metacbr.read(FILES / name).values.ravel().tolist() == values


def test_declared_classes_may_differ_by_a_space():
    assert list(metacbr.read(FILES / "spaces_class.arff").classes) == ["a", "a ", "b"]


def test_a_date_is_still_a_date_in_arff(tmp_path):
    before = metacbr.load(FILES / "dates_to_arff.csv")
    before.write(range(4), tmp_path / "out.arff")
    after = metacbr.load(tmp_path / "out.arff")
    assert uses_in(after) == uses_in(before)
    pd.testing.assert_frame_equal(after.cases.records, before.cases.records)


def test_several_labels_to_a_case_are_refused():
    with pytest.raises(metacbr.InputError, match="Several labels to a case"):
        metacbr.read(FILES / "multi.svm")


TEXT_FILES = {path.name for path in FILES.iterdir() if "xls" not in path.suffix}


@pytest.mark.parametrize("name", sorted(TEXT_FILES - {"multi.svm", "timestamp_last.csv"}))
def test_deleting_a_record_takes_out_its_line_and_nothing_else(name):
    file = metacbr.load(FILES / name)
    lines = file.path.read_bytes().splitlines(keepends=True)
    size = file.summary["cases"]
    del lines[-size]
    assert file.render(np.arange(1, size), name) == b"".join(lines)
