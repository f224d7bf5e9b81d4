"""Small inputs that could cost gigabytes are read, or refused, before the memory is spent."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from openpyxl.styles import PatternFill
from scipy import sparse

import metacbr
from cbr import limits
from tests.cbr.files.saving import FILES, most_memory, saved

pytestmark = pytest.mark.slow

MIB = 2**20


@pytest.mark.parametrize("on_its_own_sheet", [True, False])
def test_a_coloured_cell_in_the_last_row(tmp_path, on_its_own_sheet):
    book = openpyxl.Workbook()
    for row in [("x", "label"), *((n / 3, "ab"[n % 2]) for n in range(100))]:
        book.active.append(row)
    sheet = book.active if on_its_own_sheet else book.create_sheet()
    sheet["J1048576"].fill = PatternFill("solid", fgColor="FF0000")
    book.save(tmp_path / "in.xlsx")
    with most_memory(20 * MIB):
        content = metacbr.load(tmp_path / "in.xlsx").render(range(50), "out.xlsx")
    assert len(content) < 20_000
    assert len(metacbr.read(saved(tmp_path, "out.xlsx", content))) == 50


def test_a_workbook_that_unpacks_past_the_limit(tmp_path):
    stream = io.BytesIO((FILES / "features.xlsx").read_bytes())
    archive = zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/worksheets/sheet2.xml", "w") as sheet:
        for _ in range(600):
            sheet.write(b" " * MIB)
    with most_memory(600 * MIB), pytest.raises(metacbr.InputError, match="limit of 512 MiB"):
        metacbr.read(saved(tmp_path, "in.xlsx", stream.getvalue()))


def test_a_gzip_of_seventy_million_rows(tmp_path):
    content = gzip.compress(b"x,y,c\n") + gzip.compress(b"1,2,a\n" * 10**6) * 70
    with most_memory(700 * MIB), pytest.raises(metacbr.InputError, match="2,000,000 cases"):
        metacbr.read(saved(tmp_path, "in.csv.gz", content))


def test_hashed_features_in_libsvm(tmp_path):
    text = "".join(f"{n % 2} {n % 3 + 1}:1 {2**20 - n}:{n + 1}\n" for n in range(40))
    with most_memory(20 * MIB):
        assert metacbr.read(saved(tmp_path, "in.svm", text)).values.shape == (40, 43)


def test_a_nearly_empty_table(tmp_path):
    matrix, labels = sparse.eye_array(20_000, 9_999), np.arange(20_000) % 2
    libsvm = "".join(f"{n % 2} {n % 9_999 + 1}:1\n" for n in range(20_000))
    arff = "".join(f"@attribute a{n} real\n" for n in range(2_000))
    arff += "@attribute c {a,b}\n@data\n" + "{5 1}\n{2000 b}\n" * 40_000
    for make in (
        lambda: metacbr.CaseBase(matrix, labels),
        lambda: metacbr.read(saved(tmp_path, "in.svm", libsvm)),
        lambda: metacbr.read(saved(tmp_path, "in.arff", arff)),
    ):
        with most_memory(600 * MIB), pytest.raises(metacbr.InputError, match="nearly all zeros"):
            make()


def test_one_long_id(cli, tmp_path):
    rows = "".join(f"c{n},{n % 97},{'ab'[n % 97 > 40]}\n" for n in range(5_000))
    path = saved(tmp_path, "in.csv", f"id,x,label\n{'c' * 30_000},1,b\n{rows}")
    with most_memory(200 * MIB):
        cli("maintain", path, "-o", "out.csv", "--editor", "enn", "--reasons", "why.csv")
    assert "c" * 30_000 in (tmp_path / "why.csv").read_text()


def test_a_long_cell(tmp_path):
    cell = "a word, " * 20_000
    path = saved(tmp_path, "in.csv", f'id,x,label\n"{cell}",1,a\nb,2,b\nc,3,a\n')
    assert metacbr.read(path).ids[0] == cell.strip()


def test_a_csv_is_read_in_under_five_times_its_size(tmp_path):
    values = np.random.default_rng(0).normal(size=(1000, 20)).round(5)
    rows = "".join(f"{','.join(map(str, row))},{'ab'[n % 2]}\n" for n, row in enumerate(values))
    path = saved(tmp_path, "in.csv", rows * 100)
    with most_memory(5 * path.stat().st_size):
        cases = metacbr.read(path)
    np.testing.assert_equal(cases.values[-1000:], values)


def test_too_many_rows_are_refused(tmp_path):
    path = saved(tmp_path, "in.csv", "x,y\n" + "1,a\n" * (limits.MOST_CASES + 1))
    with pytest.raises(metacbr.InputError, match="2,000,001 cases"):
        metacbr.read(path)
