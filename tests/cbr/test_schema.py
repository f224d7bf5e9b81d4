"""New rows go through one check against the schema, and what a file declares outranks a guess."""

import shutil
import warnings
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pytest

import metacbr
from cbr.cases.cells.java_dates import dates_by_pattern
from cbr.errors import Caution
from tests.conftest import INPUTS, table

RECORDS = INPUTS / "records"


def save(cli, name, *options):
    cli("maintain", RECORDS / name, "-o", "k.csv", "--editor", "enn", "--save", "r.npz", *options)


def predicted(cli, queries):
    """Return how many are right, and the warnings, on which evaluate must agree."""
    run = cli("predict", "r.npz", queries, "-o", "a.csv", "--force", "--json").json
    answers, scored = pd.read_csv("a.csv"), cli("evaluate", "r.npz", "--test", queries, "--json")
    right = int((answers.iloc[:, -1] == answers.iloc[:, -2]).sum())
    assert scored.json["accuracy"] == pytest.approx(100 * right / len(answers))
    assert scored.json.get("warnings", []) == run["warnings"]
    return right, " ".join(run["warnings"])


def test_queries_that_do_not_look_like_the_cases(cli):
    save(cli, "region_base.csv")
    right, said = predicted(cli, RECORDS / "region_upper_queries.csv")
    assert (right, "is taken for" in said) == (40, True)
    assert "'region' is empty" in predicted(cli, RECORDS / "region_blank_queries.csv")[1]
    assert "'weight' is far outside" in predicted(cli, RECORDS / "region_grams_queries.csv")[1]
    queries = pd.read_csv(RECORDS / "region_upper_queries.csv")
    queries["region"] = queries["region"].str.lower()
    queries.to_csv("usual.csv", index=False)
    assert predicted(cli, "usual.csv") == (40, "")
    queries.assign(weight=queries["weight"] / 1000).to_csv("tonnes.csv", index=False)
    assert "'weight' is far outside" in predicted(cli, "tonnes.csv")[1]
    queries.assign(region=queries["region"].str[0]).to_csv("initials.csv", index=False)
    for name in (RECORDS / "region_code_queries.csv", "initials.csv"):
        for command in (
            ["predict", "r.npz", name, "-o", "b.csv"],
            ["evaluate", "k.csv", "--test", name],
        ):
            assert "No value of 'region' is a known one" in cli(*command, status=2).err
        with pytest.raises(metacbr.InputError, match="No value of 'region'"):
            metacbr.load_reasoner("r.npz").predict(pd.read_csv(name))
    queries[:1].assign(region="central").to_csv("new.csv", index=False)
    assert cli("predict", "r.npz", "new.csv", "-o", "b.csv", "--json").json["warnings"] == []


@pytest.mark.parametrize("options", [["--nominal", "zip"], []])
def test_codes_that_lost_their_zeros_are_found(cli, options):
    save(cli, "zip_base.csv", *options)
    assert predicted(cli, RECORDS / "zip_stripped_queries.csv")[0] == 40


def test_spelling_counts_where_the_cases_tell_spellings_apart():
    cases = metacbr.CaseBase(pd.DataFrame({"c": ["a", "A", "b"]}), list("xyz"))
    assert cases.encode(pd.DataFrame({"c": ["B", "A"]})).ravel().tolist() == [3, 0]


@pytest.mark.parametrize("seed", range(10))
def test_queries_from_the_same_source_get_no_warning(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "skewed": random.lognormal(0, 2, 300),
            "rare": random.random(300) < 0.02,
            "sparse": np.where(random.random(300) < 0.9, np.nan, random.random(300)),
            "town": random.choice(list("abcdefgh"), 300),
            "when": pd.date_range("2024-01-01", periods=300),
        }
    )
    cases = metacbr.CaseBase(frame[:200], random.integers(2, size=200))
    with warnings.catch_warnings(action="error"):
        for size in (1, 5, 20, 100):
            assert len(cases.encode(frame[200:][:size])) == size


def test_only_a_frame_is_warned_of_what_read_csv_does_to_na(cli):
    Path("c.csv").write_text("x,zone,y\n" + "1,NA,a\n2,EU,b\n3,,a\n" * 5)
    cli("maintain", "c.csv", "-o", "k.csv", "--editor", "none", "--save", "r.npz")
    with warnings.catch_warnings(action="error"):
        assert not cli("predict", "r.npz", "c.csv", "-o", "a.csv", "--json").json["warnings"]
    with pytest.warns(Caution, match="keep_default_na"):
        metacbr.load_reasoner("r.npz").predict(pd.read_csv("c.csv"))


@pytest.mark.parametrize("size", [1, 8])
def test_dates_come_in_any_container(size):
    days = [date(2024, 1, 1 + at) for at in range(8)]
    given = polars.DataFrame({"day": days, "x": [0.0] * 8})
    rows = given[:size].to_dicts()
    for X in (given, dict(enumerate(given.to_dicts())), given.to_pandas()):
        reasoner = metacbr.KNNClassifier(1).fit(X, list("abcdefgh"))
        as_text = given[:size].to_pandas().astype({"day": str})
        for queries in (given[:size], dict(enumerate(rows)), rows, as_text):
            assert "".join(reasoner.predict(queries)) == "abcdefgh"[:size]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [(["1,5 kg", "2 kg"], "numeric", [1.5, 2]), (["low", "high"], "nominal", [0, 1])],
)
def test_an_empty_column_takes_its_type_from_its_first_values(cells, kind, values):
    cases = metacbr.CaseBase(pd.DataFrame({"x": [1, 2], "later": np.nan}), ["a", "b"])
    coded = cases.schema.code(pd.DataFrame({"x": [1, 2], "later": cells}), cases.values)
    assert (coded.schema.attributes[1].kind, coded.values[:, 1].tolist()) == (kind, values)
    with pytest.raises(metacbr.InputError, match="'x' must hold numbers"):
        cases.schema.code(pd.DataFrame({"x": ["low", "high"], "later": cells}), cases.values)


def test_the_reading_options_apply_to_the_test_file(cli):
    book = RECORDS / "two_sheets.xlsx"
    save(cli, "two_sheets.xlsx")
    for arguments in (["r.npz", "--sheet", "test"], [book, "--test-sheet", "test"]):
        assert cli("evaluate", *arguments, "--test", book, "--json").json["tested"] == 50
    assert "cases of the case base" in cli("evaluate", book, "--test", book, status=2).err
    assert "are optimistic" in cli("evaluate", "r.npz", "--test", book).out
    test = pd.read_excel(book, "test")
    test.to_csv("commas.csv", sep=";", decimal=",", index=False)
    run = cli("evaluate", "r.npz", "--test", "commas.csv", "--decimal", ",", "--json")
    assert run.json["tested"] == 50
    pd.read_excel(book).to_csv("bars.csv", sep="|", index=False)
    test.to_csv("test.csv", index=False)
    run = cli("evaluate", "bars.csv", "--separator", "|", "--test", "test.csv", "--json")
    assert run.json["tested"] == 50


def test_the_test_arrays_of_an_archive_are_tested(cli):
    both = RECORDS / "train_and_test.npz"
    assert cli("evaluate", both, "--test", both, "--json").json["tested"] == 50


def test_test_cases_that_are_mostly_the_cases_are_refused(cli):
    frame = table(200)
    frame[:150].to_csv("cases.csv", index=False)
    frame[110:170].sample(frac=1, random_state=0).to_excel("overlap.xlsx", index=False)
    run = cli("maintain", "cases.csv", "-o", "k.csv", "--test", "overlap.xlsx", status=2)
    assert "40 of the 60 test cases" in run.err
    frame[:20].to_csv("kept.csv", index=False)
    assert "are optimistic" in cli("evaluate", "kept.csv", "--test", "cases.csv").out


@pytest.mark.parametrize(("stored", "tested"), [(400, 100), (30, 300), (100, 100)])
@pytest.mark.parametrize("width", [3, 7])
def test_copies_by_chance_are_no_overlap(cli, stored, tested, width):
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(stored + tested, width)))
    frame = frame.add_prefix("x").assign(y=frame[0].map({0: "no", 1: "yes"}))
    frame[:stored].drop_duplicates().to_csv("kept.csv", index=False)
    frame[stored:].to_csv("test.csv", index=False)
    assert not cli("evaluate", "kept.csv", "--test", "test.csv", "--json").json.get("warnings")


@pytest.mark.parametrize("kept", [["10", "20"] * 3, ["north", "south", "east", "west"]])
def test_a_few_kept_rows_do_not_decide_what_a_column_holds(cli, kept):
    def rows(codes):
        labels = ["a" if code in ("10", "north", "east") else "b" for code in codes]
        return pd.DataFrame({"code": codes, "x": np.linspace(0, 1, len(codes)), "y": labels})

    rows(kept).to_csv("kept.csv", index=False)
    rows([*kept, "4A"] * 9).to_csv("test.csv", index=False)
    run = cli("evaluate", "kept.csv", "--test", "test.csv", "-k", 1, "--json").json
    assert run["input"]["columns"][0]["use"] == "nominal"
    assert run["accuracy"] >= 80


def test_labels_that_were_given_in_python_are_named_by_target(cli):
    frame = table(80).drop(columns="id")
    metacbr.KNNClassifier().fit(frame[:50].iloc[:, :-1], frame["label"][:50]).save("r.npz")
    frame[50:].to_csv("test.csv", index=False)
    assert "--target" in cli("evaluate", "r.npz", "--test", "test.csv", status=2).err
    run = cli("evaluate", "r.npz", "--test", "test.csv", "--target", "label", "--json")
    assert run.json["tested"] == 30


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("account_codes.csv", {"amount": "numeric", "ledger": "nominal"}),
        ("zip_base.csv", {"weight": "numeric", "zip": "nominal"}),
        ("digit_strings.parquet", {"version": "nominal", "zip": "nominal", "a": "numeric"}),
        ("named_index.parquet", {"customer": "id"}),
        ("hash_columns.jsonl", {"score": "numeric", "_input_hash": "id", "_task_hash": "ignored"}),
    ],
)
def test_what_columns_are_used_as(name, expected):
    uses = {each["name"]: each["use"] for each in metacbr.load(RECORDS / name).summary["columns"]}
    assert {each: uses[each] for each in expected} == expected


def test_padded_measurements_and_quoted_prices_are_numbers(tmp_path):
    frame = table(60).assign(a=[f"{at % 24:02}" for at in range(60)], b=lambda f: f["b"].map(str))
    frame.to_csv(tmp_path / "in.csv", index=False)
    frame.drop(columns="a").to_parquet(tmp_path / "in.parquet")
    for name in ("in.csv", "in.parquet"):
        assert not metacbr.load(tmp_path / name).cases.table.nominal.any()


def test_a_saved_row_index_is_the_last_choice_of_id(tmp_path):
    table(40).to_csv(tmp_path / "both.csv")
    assert metacbr.load(tmp_path / "both.csv").cases.schema.id == "id"
    assert metacbr.load(RECORDS / "row_index_month1.csv").cases.schema.id is None


def test_a_leak_is_named_when_it_is_the_only_attribute(cli):
    path = RECORDS / "leak_only_attribute.csv"
    run = cli("maintain", path, "--target=label", "-o", "k.csv", "--editor=enn")
    assert "'label_num' gives the answer away" in run.out


def test_a_totals_row_may_say_so_in_any_column(tmp_path):
    path = Path(shutil.copy(RECORDS / "totals_word_in_second_column.csv", tmp_path))
    cases = metacbr.load(path, "area").cases
    assert (len(cases), "all" in cases.classes) == (60, False)
    path.write_text(path.read_text().replace("3233,3300", "32,33"))
    assert len(metacbr.load(path, "area").cases) == 61


def test_codes_do_not_depend_on_the_order_of_the_rows():
    first, second = (metacbr.load(RECORDS / f"order_{each}.csv").cases for each in "ab")
    np.testing.assert_equal(*(each.values[np.argsort(each.ids)] for each in (first, second)))


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        (
            "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
            "2024-01-31T10:00:00.250+02",
            (2024, 1, 31, 8, 0, 0, 250000),
        ),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Wed Jan 31 10:00:00 EST 2024", (2024, 1, 31, 15)),
        ("d MMM yy z", "1 March 50 GMT+05:30", (1950, 2, 28, 18, 30)),
        ("dd/MM/yy", "01/02/2024", (2024, 2, 1)),
        ("yyyyMMdd kk", "20240131 24", (2024, 1, 31)),
        ("K 'o''clock' a", "0 o'clock PM", (1970, 1, 1, 12)),
    ],
)
def test_dates_by_javas_patterns(pattern, cell, moment):
    seconds = dates_by_pattern(pattern, [cell, "nonsense"])
    np.testing.assert_equal(seconds, [datetime(*moment, tzinfo=UTC).timestamp(), np.nan])


def test_a_few_new_categories_are_no_other_code():
    cases = metacbr.CaseBase(pd.DataFrame({"month": ["jan", "feb", "mar", "apr"] * 5}), [0, 1] * 10)
    with pytest.warns(Caution, match="match nothing"):
        cases.encode(pd.DataFrame({"month": ["may", "jun"] * 5}))


def test_test_cases_with_vectors_may_have_another_order_of_columns():
    frame = pd.DataFrame({"x": [1.0, 2.0], "v": [[0.5, 1.0], [2.0, 3.0]], "c": ["p", "q"]})
    cases, test = (metacbr.CaseBase(each, ["a", "b"]) for each in (frame, frame.iloc[:, ::-1]))
    np.testing.assert_equal(cases.encode(test), cases.values)


def test_a_code_for_missing_leaves_the_other_numbers_as_written():
    path = RECORDS / "missing_code.csv"
    expected = pd.read_csv(path, na_values=[-999]).iloc[:, :-1].to_numpy()
    np.testing.assert_equal(metacbr.load(path, missing=-999).cases.values, expected)


def test_answers_that_look_like_formulas_come_back_as_they_were(cli):
    frame = table(60).replace({"label": {"good": "+pos", "bad": "-neg"}})
    frame.to_csv("cases.csv", index=False)
    cli("maintain", "cases.csv", "-o", "k.csv", "--editor", "none", "-k", 1, "--save", "r.npz")
    frame.drop(columns="label").to_csv("queries.csv", index=False)
    cli("predict", "r.npz", "queries.csv", "-o", "a.csv")
    assert ",'+pos" in Path("a.csv").read_text()
    assert list(metacbr.load("a.csv").cases.labels) == list(frame["label"])
