"""One table saved in many ways, files that are wrong, and files that are garbled."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

import metacbr
from cbr import limits
from tests.cbr.files.saving import saved
from tests.conftest import INPUTS, table

FRAME = table(60)
FRAME.insert(5, "town", ["Köln", "São Tomé", "Åre"] * 20)
FRAME.loc[7, "b"] = np.nan
CSV = FRAME.to_csv(index=False, lineterminator="\n")
BODY = CSV.partition("\n")[2]
ARFF_HEAD = "@relation r\n@attribute id string\n"
ARFF_HEAD += "".join(f"@attribute {name} real [-9, 9]\n" for name in "abcd")
ARFF_HEAD += "@attribute town {Köln,'São Tomé',\n  Åre}\n@attribute label{good, bad}\n"
ARFF_BODY = BODY.replace(",,", ",?,").replace("São Tomé", "'São Tomé'")
SEMICOLONS = CSV.replace(",", ";").replace(".", ",")
WAYS = {
    "semicolons.csv": SEMICOLONS,
    "sep.csv": f"sep=;\n{SEMICOLONS}",
    "tabs.tsv": CSV.replace(",", "\t"),
    "title.csv": f"Claims of 2024, by town\n\n{CSV}",
    "padded title.csv": f"Claims;;;;;;\nExported;today;;;;;\n;;;;;;\n{SEMICOLONS};;;;;;\n",
    "units.csv": CSV.replace("\n", "\n,kg,kg,m,m,,\n", 1),
    "blank rows.csv": CSV.replace("\nc3,", "\n\n  \n,,,,,,\nc3,") + "\n\n",
    "total.csv": f"{CSV}Total,1,2,3,4,,\n",
    "no header.data": BODY,
    "spaces.csv": CSV.replace(",", " , "),
    "trailing.csv": CSV.replace("\n", ",\n"),
    "crlf.csv": CSV.replace("\n", "\r\n").rstrip(),
    "cr.csv": CSV.replace("\n", "\r"),
    "quoted.csv": FRAME.to_csv(index=False, quoting=1),
    "accents apart.csv": CSV.replace("ö", "o\u0308", 3),
    **{
        f"gap {at}.csv": CSV.replace(",,", f",{gap},")
        for at, gap in enumerate(["NA", "?", "n/a", "#N/A", "null", "-"])
    },
    **{f"{code}.csv": CSV.encode(code) for code in ("utf-8-sig", "utf-16", "cp1252")},
    "big-endian.csv": f"\ufeff{CSV}".encode("utf-16-be"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "weka.arff": f"% a comment\n{ARFF_HEAD}@DATA\n{ARFF_BODY}",
    "keel.dat": f"{ARFF_HEAD}@outputs label\n@data\n{ARFF_BODY.replace('?', '<null>')}",
    "orange.tab": CSV.replace("\n", "\nstring,c,c,c,c,d,d\nmeta,,,,,,class\n", 1).replace(
        ",", "\t"
    ),
}


def assert_same_table(cases):
    expected = metacbr.CaseBase(FRAME.iloc[:, 1:-1], FRAME["label"])
    np.testing.assert_equal(cases.values, expected.values)
    assert (list(cases.ids), list(cases.labels)) == (list(FRAME["id"]), list(FRAME["label"]))
    assert list(cases.table.categories[4]) == ["Köln", "São Tomé", "Åre"]
    assert list(metacbr.maintain(cases, "cnn").kept) == list(metacbr.maintain(expected, "cnn").kept)


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_saving_gives_the_same_cases_and_gives_them_back(name, tmp_path):
    file = metacbr.load(saved(tmp_path, name, WAYS[name]))
    assert_same_table(file.cases)
    file.write(range(60), tmp_path / f"all {name}")
    assert (tmp_path / f"all {name}").read_bytes() == file.path.read_bytes()
    file.write(range(1, 60, 2), tmp_path / f"odd {name}")
    assert list(metacbr.read(tmp_path / f"odd {name}").ids) == list(FRAME["id"][1::2])


def test_a_workbook_with_a_title_and_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as writer:
        pd.DataFrame(["Read me"]).to_excel(writer, sheet_name="notes")
        FRAME.to_excel(writer, sheet_name="cases", index=False, startrow=2, startcol=1)
        writer.sheets["cases"]["B1"] = "Claims"
    assert_same_table(metacbr.read(tmp_path / "book.xlsx"))


def test_libsvm_omits_zeros(tmp_path):
    cases = metacbr.read(saved(tmp_path, "cases", "+1 1:0.5 3:2 # note\n-1\n-1 qid:4 2:1e1\n"))
    assert cases.values.tolist() == [[0.5, 0, 2], [0, 0, 0], [0, 10, 0]]
    assert list(cases.labels) == ["+1", "-1", "-1"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,5", "12", "2.000"], [1234.5, 12, 2000]),
        (["1,234.5", "12", "2,000"], [1234.5, 12, 2000]),
        (["1\xa0234,5", "0,125", "\N{MINUS SIGN}3"], [1234.5, 0.125, -3]),
        (["$5", "$1,200.50", "n/a"], [5, 1200.5, np.nan]),
        (["5 kg", "6.5 kg", "7 kg"], [5, 6.5, 7]),
        (["13/01/1970", "01/02/1970", ""], [12 * 86_400, 31 * 86_400, np.nan]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, numbers):
    text = "x\tlabel\n" + "".join(f"{cell}\t{'aba'[at]}\n" for at, cell in enumerate(cells))
    np.testing.assert_equal(metacbr.read(saved(tmp_path, "f.tsv", text)).values[:, 0], numbers)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b,label\n", "no cases"),
        (CSV.replace("\nc5,", "\nc5,1,"), "line 7 has 8 fields"),
        (CSV.replace("\nc0,", "\n"), "line 2 has 6 fields"),
        (CSV.replace(",,", ",about 3,"), "'b' holds numbers, but line 9 has 'about 3'"),
        (CSV.replace(",,", ",inf,"), "'b' has an infinite .* line 9"),
        (CSV.replace("good", "Good", 1), "'Good' at line .* differ only in case"),
        (CSV.replace(",Åre", ',"Åre', 1), "line 4: a quote is never closed"),
        ("x;label\n1,234;a\n2,500;b\n3,125;a\n", "'1,234' at line 2 is ambiguous"),
        ("x,label\n01/02/2024,a\n03/04/2024,b\n", "day or the month"),
        (FRAME[["a", "c"]].to_csv(index=False), "looks continuous.*--task regression"),
        (FRAME[["id", "label"]].to_csv(index=False), "no usable attribute"),
        (f"{ARFF_HEAD}@data\nc0,1,2,3,4,Bonn,good\n", "'Bonn' for 'town'"),
        (CSV.encode("utf-16-le"), "--encoding"),
        (gzip.compress(CSV.encode(), mtime=0)[:99], "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_and_nothing_is_written(cli, tmp_path, content, message):
    run = cli("maintain", saved(tmp_path, "in.csv", content), "-o", "out.csv", status=2)
    assert re.search(message, run.err)
    assert run.err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_options_overrule_every_guess(tmp_path):
    path = saved(
        tmp_path, "f.csv", "code;x;zone;id;y\nA;1,234;1;5;a\nB;2,500;2;6;A\nC;3,125;x;7;a\n"
    )
    cases = metacbr.read(path, "y", id="code", ignore=["id"], nominal=["zone", "y"], decimal=",")
    assert cases.values.tolist() == [[1.234, 0], [2.5, 1], [3.125, 2]]
    assert (list(cases.ids), list(cases.classes)) == (list("ABC"), ["a", "A"])


def test_na_is_missing_among_words_and_a_category_among_codes(tmp_path):
    text = "region,colour,y\nNA,NA,a\nEU,red,b\nEU,red,a\nNA,blue,b\n"
    assert np.isnan(metacbr.read(saved(tmp_path, "f.csv", text)).values[0]).tolist() == [
        False,
        True,
    ]


def test_a_huge_sparse_file_is_refused_at_once(tmp_path):
    with pytest.raises(metacbr.InputError, match=f"{limits.MOST_CELLS:,}"):
        metacbr.read(saved(tmp_path, "f.libsvm", "1 1:1\n0 900000000:1\n"))


SAMPLES = {name: WAYS[name] for name in ("padded title.csv", "weka.arff", "keel.dat", "orange.tab")}
SAMPLES |= {path.name: path.read_text(encoding="utf-8") for path in INPUTS.glob("[01][019]_*")}
SAMPLES["f.libsvm"] = "1 1:0.5 3:2\n-1 2:1\n1 1:4\n-1 3:1e1\n"


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_garbled_text_gives_cases_or_our_own_error(name, tmp_path):
    random, outcomes = np.random.default_rng(0), set()
    debris = [*"\n\r\t ,;:'\"{}%@?\\#-.e0\0\ufeff²", "1e999", "@data", "9" * 30, "date 'Q%'", ""]
    for _ in range(150):
        text = SAMPLES[name][: random.integers(1, 2 * len(SAMPLES[name][:600]))]
        for at in random.integers(len(text), size=random.integers(4)):
            text = (
                text[:at] + debris[random.integers(len(debris))] + text[at + random.integers(3) :]
            )
        try:
            file = metacbr.load(saved(tmp_path, name, text))
            assert file.render(range(file.summary["cases"]), file.path) == text.encode()
            outcomes.add("cases")
        except metacbr.InputError:
            outcomes.add("error")
    assert outcomes == {"cases", "error"}


def test_the_public_format_samples(shared_data, cli, tmp_path):
    for entry in pd.read_csv(shared_data / "formats" / "manifest.csv").fillna(0).itertuples():
        path, task = (
            shared_data / "formats" / entry.name,
            "classification" if entry.classes else "regression",
        )
        if entry.numeric_attributes + entry.nominal_attributes + entry.date_attributes == 0:
            assert "no usable attribute" in cli("describe", path, status=2).err
            continue
        summary = metacbr.load(path, entry.target, task=task).summary
        uses = pd.Series([column["use"] for column in summary["columns"]]).value_counts()
        assert (summary["cases"], summary["classes"] or 0) == (entry.rows, entry.classes)
        assert (uses.get("nominal", 0), uses.get("date", 0)) == (
            entry.nominal_attributes,
            entry.date_attributes,
        )
        others = sum(uses.get(use, 0) for use in ("numeric", "id", "text"))
        assert others == entry.numeric_attributes + entry.string_attributes
        # The manifest counts two dates that sparse rows omit. In Weka they are 1970-01-01.
        omitted_dates = 2 if entry.name == "FilterTest.arff" else 0
        assert summary["missing_cells"] == entry.missing_cells - omitted_dates
        cli(
            "maintain",
            path,
            "-o",
            entry.name,
            "--editor",
            "none",
            "--target",
            entry.target,
            "--task",
            task,
        )
        assert (tmp_path / entry.name).read_bytes() == path.read_bytes()


def test_groups_times_and_missing_values_are_named_by_column(cli, tmp_path):
    days = pd.date_range("2024-01-01", periods=60)
    frame = FRAME.fillna(-999).assign(who=np.arange(60) // 5, day=days.strftime("%d.%m.%Y"))
    path = saved(tmp_path, "f.csv", frame.to_csv(index=False))
    cases = metacbr.read(path, group="who", time="day", missing=-999)
    np.testing.assert_equal(cases.values, metacbr.read(saved(tmp_path, "plain.csv", CSV)).values)
    assert list(cases.groups) == [str(at // 5) for at in range(60)]
    assert list(cases.times) == [day.timestamp() for day in days]
    run = cli("audit", path, "--group", "who", "--time", "day", "--missing", "-999")
    assert "1 missing cell" in run.out
    assert "group: who time: day" in run.out


def test_a_tsv_file_of_sentences_may_quote_nothing(tmp_path):
    lines = ['a\t"Hello, she said\t1\n', "b\tso, no\t2\n", 'a\t"Well" then, 5" more\t3\n'] * 4
    file = metacbr.load(saved(tmp_path, "f.tsv", "".join(lines)), "first", header=False)
    assert set(file.cases.table.categories[0]) == {line.split("\t")[1] for line in lines}
    assert file.render([0, 1], "out.tsv", {0: "b"}).decode() == f"b{lines[0][1:]}{lines[1]}"
