"""A workbook's kept records mean what they meant. openpyxl is the judge."""

import datetime
import io
import re
import zipfile
from contextlib import nullcontext

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import metacbr
from cbr.files import read_queries
from tests.cbr.files.saving import FILES, saved
from tests.conftest import INPUTS

ROWS = [("id", "x", "label"), *((f"c{n}", n * 1.5, "ab"[n % 2]) for n in range(12))]
KEPT = [2, 4, 5, 9]  # They are in rows 4, 6, 7 and 11, and go to rows 2 to 5.


def after_keeping(path, kept, **options):
    return openpyxl.load_workbook(io.BytesIO(metacbr.load(path).render(kept, path)), **options)


def workbook(folder, decorate):
    """Save ``ROWS`` with XlsxWriter, and with what ``decorate(book, sheet)`` adds."""
    with xlsxwriter.Workbook(folder / "in.xlsx") as book:
        sheet = book.add_worksheet("cases")
        for at, row in enumerate(ROWS):
            sheet.write_row(at, 0, row)
        decorate(book, sheet)
    return folder / "in.xlsx"


def part(content, name):
    return zipfile.ZipFile(io.BytesIO(content)).read(name).decode()


@pytest.mark.parametrize(
    "name", ["merged_cells_write.xlsx", "merged_group_cells.xlsx", "merged_labels.xlsx"]
)
def test_a_merge_gives_its_value_to_each_of_its_rows(name):
    expected = pd.read_excel(FILES / name).ffill()
    file = metacbr.load(FILES / name, "label")
    assert file.cases.records.assign(label=file.cases.labels)[expected.columns].values.tolist() == (
        expected.values.tolist()
    )
    kept = [0, 2, 3, 7, 31, 45, 59]
    written = pd.read_excel(io.BytesIO(file.render(kept, name)))
    assert written.values.tolist() == expected.iloc[kept].values.tolist()


@pytest.mark.parametrize(("kept", "hidden"), [(range(2, 12), []), ([1, 5, 6], [2])])
def test_a_row_is_hidden_only_if_it_was(kept, hidden):
    sheet = after_keeping(FILES / "hidden_rows.xlsx", kept).active
    assert [at for at, row in sheet.row_dimensions.items() if row.hidden] == hidden


def test_names_formats_links_and_notes_follow_their_records():
    before = openpyxl.load_workbook(FILES / "features.xlsx").active
    book = after_keeping(FILES / "features.xlsx", KEPT)
    sheet = book.active
    assert book.defined_names["star"].attr_text == "cases!$A$3:$D$3"
    assert [str(each.sqref) for each in sheet.conditional_formatting] == ["B3"]
    assert str(sheet.data_validations.dataValidation[0].sqref) == "D2:D5"
    assert sheet.auto_filter.ref == "A1:D5"

    def about(row):
        return [
            (c.value, c.hyperlink and c.hyperlink.target, c.comment and c.comment.text) for c in row
        ]

    assert [about(row) for row in sheet[2:5]] == [about(before[at + 2]) for at in KEPT]


def test_what_belongs_to_a_deleted_record_goes_with_it():
    content = metacbr.load(FILES / "features.xlsx").render([1, 2], "out.xlsx")
    book = openpyxl.load_workbook(io.BytesIO(content))
    assert "#REF!" in book.defined_names["star"].attr_text
    assert not list(book.active.conditional_formatting)
    assert "c4" not in part(content, "xl/sharedStrings.xml")


@pytest.mark.parametrize(
    "name", sorted({p.name for p in FILES.glob("*.xls*")} - {"formula_zero.xlsx"})
)
def test_any_choice_of_records_reads_back_as_those_records(tmp_path, name):
    target = "label" if "merged" in name else None
    file = metacbr.load(FILES / name, target)
    records = file.cases.records.astype(object).assign(answer=file.cases.labels)
    for seed in range(3):
        chosen = np.sort(np.random.default_rng(seed).permutation(len(records))[:8])
        content = file.render(file.cases.rows[chosen], name)
        after = metacbr.load(saved(tmp_path, name, content), target).cases
        found = after.records.astype(object).assign(answer=after.labels)
        pd.testing.assert_frame_equal(found, records.iloc[chosen].reset_index(drop=True))


def test_formulas_that_were_never_calculated_are_refused():
    with pytest.raises(metacbr.InputError, match="B2 holds a formula that was never calculated"):
        metacbr.load(FILES / "formula_zero.xlsx")


def test_another_sheet_keeps_its_formula():
    assert (
        after_keeping(FILES / "other_sheet_formula.xlsx", KEPT).worksheets[1]["A2"].value == "=A1*2"
    )


def test_macros_survive():
    file = metacbr.load(FILES / "macro.xlsm")
    archives = (
        zipfile.ZipFile(each) for each in (file.path, io.BytesIO(file.render(KEPT, "o.xlsm")))
    )
    assert len({archive.read("xl/vbaProject.bin") for archive in archives}) == 1
    with pytest.raises(metacbr.InputError, match=r"has macros.*\.xlsm"):
        file.check_writable("out.xlsx")


def test_the_visible_sheet_is_used():
    assert "Read the sheet 'cases'" in repr(metacbr.load(FILES / "hidden_sheet.xlsx"))


def test_a_declared_totals_row_is_no_case_and_stays_last():
    assert list(metacbr.read(FILES / "table_de.xlsx").class_sizes) == [6, 6]
    sheet = after_keeping(FILES / "table_de.xlsx", KEPT).active
    assert (sheet.tables["Table1"].ref, sheet["A6"].value) == ("A1:D6", "Ergebnis")
    assert sheet["B6"].value == "=SUBTOTAL(109,[x])"


@pytest.mark.parametrize(("name", "unlabelled"), [("errs.xlsx", 0), ("errs3.xlsx", 1)])
def test_an_error_cell_is_missing(name, unlabelled):
    file = metacbr.load(FILES / name)
    assert (file.summary["missing_cells"], file.summary["unlabelled"]) == (1, unlabelled)
    assert list(file.cases.classes) == ["a", "b"]


def test_a_name_may_start_with_a_hash():
    assert "# of visits" in metacbr.read(FILES / "hash_in_header.xlsx").table.names


def test_a_formula_stays_unless_other_records_decide_its_value(tmp_path):
    def decorate(book, sheet):
        sheet.write_row(0, 3, ["twice", "running"])
        for n in range(12):
            sheet.write_formula(n + 1, 3, f"=B{n + 2}*2", None, 3 * n)
            sheet.write_formula(n + 1, 4, f"=SUM(B$2:B{n + 2})", None, 0.75 * n * (n + 1))
        book.add_worksheet("sums").write_formula("A1", "=SUM(cases!B2:B13)+cases!B11", None, 112.5)

    file = metacbr.load(workbook(tmp_path, decorate), "label")
    book = openpyxl.load_workbook(io.BytesIO(file.render(KEPT, "out.xlsx")))
    assert [row[3:] for row in book["cases"].values][1:] == [
        (f"=B{row}*2", 0.75 * n * (n + 1)) for row, n in enumerate(KEPT, 2)
    ]
    assert book["sums"]["A1"].value == "=SUM(cases!B2:B5)+cases!B5"
    again = metacbr.read(saved(tmp_path, "out.xlsx", file.render(KEPT, "out.xlsx")), "label")
    np.testing.assert_equal(again.values, file.cases.values[KEPT])


def test_a_chart_draws_the_kept_records(tmp_path):
    def decorate(book, sheet):
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=cases!$B$2:$B$13"})
        sheet.insert_chart("F16", chart)

    content = metacbr.load(workbook(tmp_path, decorate)).render(KEPT, "out.xlsx")
    assert "<c:f>cases!$B$2:$B$5</c:f>" in part(content, "xl/charts/chart1.xml")
    assert "<xdr:row>7</xdr:row>" in part(content, "xl/drawings/drawing1.xml")


def test_what_cannot_follow_the_records_is_refused_before_the_work(cli, tmp_path, monkeypatch):
    def decorate(book, sheet):
        book.add_worksheet("other").write_formula("A1", '=INDIRECT("cases!B5")', None, 4.5)

    monkeypatch.setattr(metacbr, "maintain", pytest.fail)
    run = cli("maintain", workbook(tmp_path, decorate), "-o", "out.xlsx", status=2)
    assert "builds an address from text" in run.err
    assert ".csv" in run.err


def test_queries_in_a_workbook_gain_a_column():
    table = metacbr.read(FILES / "features.xlsx").table
    queries = read_queries(FILES / "features.xlsx", table)
    content = queries.records.with_columns({"predicted": ["=a"] * 12}, "out.xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert (sheet["E1"].value, sheet["E13"].value, sheet["E13"].data_type) == (
        "predicted",
        "=a",
        "s",
    )
    assert sheet["A7"].hyperlink is not None


def test_a_damaged_workbook_gives_cases_or_our_own_error(tmp_path):
    random, outcomes = np.random.default_rng(0), set()
    whole = zipfile.ZipFile(FILES / "features.xlsx")
    names = [name for name in whole.namelist() if "theme" not in name and "docProps" not in name]
    for trial in range(60):
        with zipfile.ZipFile(tmp_path / "in.xlsx", "w") as archive:
            for name in whole.namelist():
                content = bytearray(whole.read(name))
                if name == names[trial % len(names)]:
                    content[random.integers(len(content))] = random.choice(list(b'<>"A9 /'))
                archive.writestr(name, bytes(content))
        try:
            metacbr.load(tmp_path / "in.xlsx").render([1, 2], "out.xlsx")
            outcomes.add("cases")
        except metacbr.InputError:
            outcomes.add("error")
    assert outcomes == {"cases", "error"}


def everything_in(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return b"".join(map(archive.read, archive.namelist()))


def test_only_the_kept_records_pictures_stay():
    file = metacbr.load(INPUTS / "records" / "pictures.xlsx")
    given = openpyxl.load_workbook(file.path).active._images
    content = file.render(KEPT, "out.xlsx")
    kept = openpyxl.load_workbook(io.BytesIO(content)).active._images
    assert [each._data() for each in kept] == [given[at]._data() for at in KEPT]
    assert sum("media" in name for name in zipfile.ZipFile(io.BytesIO(content)).namelist()) == 4


def test_nothing_beside_the_cells_tells_of_a_deleted_record(tmp_path):
    def decorate(book, sheet):
        sheet.autofilter("A1:C13")
        sheet.filter_column_list("A", ["c2", "c11"])
        other = book.add_worksheet("other")
        for n in range(12):
            sheet.write_comment(n + 1, 0, f"about c{n}!", {"author": f"friend of c{n}!"})
            sheet.write_url(n + 1, 0, f"mailto:c{n}@example.com", string=f"c{n}")
            sheet.insert_textbox(n + 1, 5, f"beside c{n}!", {"height": 10})
            other.write_formula(n, 0, f"=cases!A{n + 2}", None, f"c{n}")
            other.write_formula(n, 1, f"=A{n + 1}", None, f"c{n}")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"categories": "=cases!$A$2:$A$13", "values": "=cases!$B$2:$B$13"})
        chart.set_title({"name": "=cases!$A$13"})
        other.insert_chart("F16", chart)

    content = metacbr.load(workbook(tmp_path, decorate)).render(KEPT, "out.xlsx")
    found = re.findall(rb'[>" :]c(\d+)[<"!@]', everything_in(content))
    assert set(map(int, found)) == set(KEPT)
    book = openpyxl.load_workbook(io.BytesIO(content))
    assert book["cases"]["A3"].comment.author == "friend of c4!"
    assert book["cases"].auto_filter.filterColumn[0].filters.filter == ["c2"]
    assert [book["other"][f"A{row}"].value for row in (1, 3)] == ["=cases!#REF!", "=cases!A2"]


@pytest.mark.parametrize(("source", "is_refused"), [("cases", True), ("other", False)])
def test_a_pivot_table_of_the_records_is_refused(tmp_path, source, is_refused):
    given = zipfile.ZipFile(workbook(tmp_path, lambda book, _: book.add_worksheet("other")))
    link = b'<Relationship Id="p" Type="x/pivotCacheDefinition" Target="pivot.xml"/></Rel'
    with zipfile.ZipFile(tmp_path / "pivot.xlsx", "w") as archive:
        for name in given.namelist():
            content = given.read(name)
            is_book = name == "xl/_rels/workbook.xml.rels"
            archive.writestr(name, content.replace(b"</Rel", link) if is_book else content)
        archive.writestr("xl/pivot.xml", f'<c><worksheetSource ref="A1:C13" sheet="{source}"/></c>')
    file = metacbr.load(tmp_path / "pivot.xlsx")
    with pytest.raises(metacbr.InputError, match="pivot table") if is_refused else nullcontext():
        file.check_writable("out.xlsx")


def test_a_formula_in_lower_case_follows_its_row(tmp_path):
    def decorate(book, sheet):
        sheet.write(0, 3, "twice")
        for n in range(12):
            sheet.write_formula(n + 1, 3, f"=abs(b{n + 2})*2", None, 3 * n)

    content = metacbr.load(workbook(tmp_path, decorate), "label").render(KEPT, "out.xlsx")
    formulas = [row[3] for row in openpyxl.load_workbook(io.BytesIO(content)).active.values]
    assert formulas[1:] == [f"=abs(b{row})*2" for row in range(2, 6)]


def test_24_hours_follow_23():
    path = INPUTS / "records" / "hours_past_24.xlsx"
    stored = re.findall(
        r'<c r="A\d+" s="1"[^>]*><v>([^<]+)', part(path.read_bytes(), "xl/worksheets/sheet1.xml")
    )
    hours = 24 * np.array(stored, dtype=float)
    assert hours.max() > 24
    np.testing.assert_allclose(metacbr.load(path).cases.values[:, 0] / 3600, hours, atol=1e-3)


def test_excels_escapes_are_undone_and_written(tmp_path):
    assert sorted(metacbr.load(INPUTS / "records" / "escaped_return.xlsx").cases.classes) == [
        "no",
        "yes",
    ]
    ids = ["a_x000D_b", "c\rd", "e_x0020_", "f"]
    frame = pd.DataFrame({"id": ids, "x": [1, 2, 3, 4], "label": [*"abab"]})
    file = metacbr.load(saved(tmp_path, "in.parquet", frame.to_parquet()))
    file.write(range(4), tmp_path / "out.xlsx")
    assert list(metacbr.load(tmp_path / "out.xlsx").cases.ids) == ids
    assert file.render(range(4), "out.xlsx") == (tmp_path / "out.xlsx").read_bytes()


def test_the_cells_of_several_workbooks_keep_their_types(tmp_path):
    rows = [("id", "day", "at", "took", "ok", "n", "label")]
    for n in range(1, 7):
        times = datetime.datetime(2024, 1, n), datetime.time(n, 30), datetime.timedelta(hours=9 * n)
        rows.append((f"00{n}", *times, n > 3, n, "ab"[n % 2]))
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    records = metacbr.load(tmp_path / "in.xlsx").records
    content = records.take([0, 1]).joined(records.take([4, 5])).to_bytes("out.xlsx")
    assert list(openpyxl.load_workbook(io.BytesIO(content)).active.values) == rows[:3] + rows[5:]
