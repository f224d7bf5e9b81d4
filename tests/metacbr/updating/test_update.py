import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import metacbr
from metacbr.cli.arguments import make_parser
from tests.conftest import INPUTS, ROOT, table

CASES = table(400)


@pytest.fixture
def months(cli):
    for month in range(4):
        CASES[100 * month :][:100].to_csv(f"{month}.csv", index=False, float_format="%.3f")


def update(cli, *arguments, **options):
    return cli("update", "state", *arguments, "-o", "kept.csv", **options)


def lines_of(*paths):
    return [line for path in paths for line in Path(path).read_bytes().splitlines(keepends=True)]


def snapshot():
    return {path.name: path.read_bytes() for path in Path().glob("[!.]*")}


def test_the_monthly_job_does_what_the_maintainer_does(cli, months):
    maintainer = metacbr.Maintainer(20)
    for month in range(3):
        document = update(cli, f"{month}.csv", "--keep", 20, "--changes", "why.csv", "--json").json
        maintainer.partial_fit(metacbr.read(f"{month}.csv", id="id"))
        assert list(pd.read_csv("kept.csv")["id"]) == list(maintainer.kept_cases_.ids)
        assert list(pd.read_csv("why.csv")["reason"]) == list(maintainer.changes_["reason"])
    assert document["batch"]["accuracy"] == maintainer.history_["accuracy"].iloc[-1]
    right = 100 * (maintainer.predict(CASES[300:]) == CASES["label"][300:]).mean()
    text = update(cli, "3.csv", "--save", "reasoner").out
    assert "Batch 4, 3.csv: 100 cases." in text
    assert f"Before learning batch 4, the case base got {right:.1f}%" in text
    assert set(lines_of("kept.csv")) < set(lines_of(*(f"{month}.csv" for month in range(4))))
    assert list(metacbr.load_reasoner("reasoner").cases_.ids) == list(pd.read_csv("kept.csv")["id"])


def test_with_no_size_it_starts_from_maintain(cli, months):
    update(cli, "0.csv")
    result = metacbr.maintain(metacbr.read("0.csv", id="id"))
    assert list(pd.read_csv("kept.csv")["id"]) == list(CASES["id"][result.kept])


def test_local_files_come_back_byte_for_byte(cli):
    head = "\ufeffnr;Größe;Tag;Notiz;Klasse\r\n"
    rows = [
        f'n{at};{at % 17},50 kg;{13 + at % 9}.01.2024;"a; ""b""\r\n{at}";{"ab"[at % 17 > 8]}\r\n'
        for at in range(60)
    ]
    for name, part in (("0.csv", rows[:30]), ("1.csv", rows[30:])):
        Path(name).write_bytes((head + "".join(part)).removesuffix("\r\n").encode())
        update(cli, name, "--keep", 100, "--id", "nr", "--ignore", "Notiz")
    assert Path("kept.csv").read_bytes() == (head + "".join(rows)).encode()
    update(cli, "--relabel", "n0=b")
    assert (
        Path("kept.csv").read_bytes() == (head + "".join(rows).replace(";a\r", ";b\r", 1)).encode()
    )


@pytest.mark.parametrize("output", ["kept.csv", "kept.xlsx", "kept.arff", "kept.parquet"])
def test_files_of_several_layouts_are_written_by_what_they_mean(cli, output):
    cases = CASES[:60].assign(day=pd.date_range("2024-01-01", periods=60))[["day", *CASES]]
    cases[:20].to_csv("0.csv", index=False, sep=";", decimal=",")
    cases[20:40].iloc[:, ::-1].to_excel("1.xlsx", index=False)
    cases[40:].to_csv("2.csv", index=False)
    cli("update", "state", "0.csv", "-o", output, "--keep", 100, "--id", "id")
    cli("update", "state", "1.xlsx", "-o", output)
    cli("update", "state", "2.csv", "-o", output, "--decimal", ".")
    cases.to_csv("all.csv", index=False)
    written, given = (metacbr.read(path, id="id") for path in (output, "all.csv"))
    assert written.values.tolist() == given.values.tolist()
    assert (list(written.ids), list(written.labels)) == (list(given.ids), list(given.labels))


def test_the_same_cases_given_twice_are_noticed_however_they_are_saved(cli):
    anonymous = CASES.drop(columns="id").assign(size=["small", "large"] * 200)[
        [*"abcd", "size", "label"]
    ]
    anonymous[:100].to_csv("0.csv", index=False)
    anonymous[100:200].to_csv("1.csv", index=False)
    anonymous[:100][::-1].to_excel("copy.xlsx", index=False)
    anonymous[:300].to_csv("all.csv", index=False)
    update(cli, "0.csv", "--keep", 20)
    update(cli, "1.csv", "--changes", "why.csv")
    before = snapshot()
    assert "came before, as batch 2" in update(cli, "1.csv", "--changes", "why.csv").out
    assert "came before, as batch 1" in update(cli, "copy.xlsx").out
    assert "200 of its 300 cases are identical to" in update(cli, "all.csv", status=2).err
    assert snapshot() == before
    assert update(cli, "all.csv", "--again", "--json").json["seen"] == 500
    assert update(cli, "1.csv", "--again", "--json").json["seen"] == 600


def test_a_refusal_leaves_every_file_as_it_was(cli, months):
    update(cli, "0.csv", "--keep", 20)
    later = CASES[100:200]
    files = {
        "lacks the case base's column 'a'": later.rename(columns={"a": "z"}),
        "has a column 'extra'": later.assign(extra=1),
        "lacks the column 'id'": later.drop(columns="id"),
        "lacks the target column 'label'": later.drop(columns="label"),
        "repeats 50 of the ids": CASES[50:150],
        "'Good', which differs from 'good'": later.replace({"label": {"good": "Good"}}),
        "'tall'": later.assign(a="tall"),
    }
    for message, frame in files.items():
        frame.to_csv("bad.csv", index=False)
        before = snapshot()
        assert message in update(cli, "bad.csv", status=2).err
        assert snapshot() == before
    options = {
        "another --metric": ["--metric", "gower"],
        "--tune works only": ["--tune"],
        "A share is only": ["--keep", "5%"],
        "Did you mean 'good'": ["--relabel", "c1=god"],
        "No remembered case has the id 'c999'": ["--retract", "c999"],
        "either max_loss or keep": ["--keep", 20, "--max-loss", 1],
        "There is no class 'god'": ["--class-weight", "god=2"],
        "is the input": ["--report", "1.csv"],
        "two outputs": ["--report", "state"],
        "2.csv exists": ["--report", "2.csv"],
    }
    for message, arguments in options.items():
        assert message in update(cli, "1.csv", *arguments, status=2).err
    assert "not a state" in cli("update", "2.csv", "1.csv", "-o", "new.csv", status=2).err
    assert snapshot() == before


def test_a_kept_file_that_was_edited_is_not_replaced(cli, months):
    update(cli, "0.csv", "--keep", 20)
    Path("kept.csv").write_text("my own work")
    assert "--force" in update(cli, "1.csv", status=2).err
    assert update(cli, "1.csv", "--force", "--json").json["seen"] == 200


OUTPUTS = ["--changes", "why.csv", "--save", "reasoner"]


@pytest.mark.parametrize(
    "command",
    [["1.csv", "--report", "r.html"], ["--rescale"], ["1.csv", "--retract", "c17", "--keep", 15]],
)
def test_a_command_given_again_leaves_what_one_clean_run_does(cli, months, command):
    for _ in range(2):
        update(cli, "0.csv", "--keep", "20%", "--pin", "c17", *OUTPUTS)
    before = snapshot()
    update(cli, *command, *OUTPUTS)
    after = snapshot()
    for moved in ([], ["state"], after):  # What was in place when the run was killed.
        for name in set(before).difference(moved):
            Path(name).write_bytes(before[name])
        if not moved:
            Path("r.html").unlink(missing_ok=True)
        update(cli, *command, *OUTPUTS)
        assert snapshot() == after


def test_a_case_that_is_replaced_by_its_correction_is_retracted_once(cli, months):
    update(cli, "0.csv", "--keep", 500)
    pd.concat([CASES[7:8].assign(a=9.5), CASES[100:200]]).to_csv("1.csv", index=False)
    for file in ("1.csv", "1.csv", "2.csv", "1.csv"):
        update(cli, file, *(["--retract", "c7"] if file == "1.csv" else []))
        assert list(pd.read_csv("kept.csv").query("id == 'c7'")["a"]) == [9.5]


def test_one_output_does_not_replace_another(cli, months):
    update(cli, "0.csv", "--keep", 20, "--save", "saved.csv")
    refusal = cli("update", "state", "1.csv", "-o", "saved.csv", status=2).err
    assert "another of update's outputs" in refusal


def test_the_memory_can_be_cut_with_no_file(cli, months):
    update(cli, "0.csv", "--keep", 5)
    assert update(cli, "--memory", 20, "--json").json["remembered"] == 20


@pytest.mark.parametrize("reasoner", ["plain", "saved"])
def test_a_column_that_was_empty_counts_once_it_has_values(cli, reasoner):
    first, second, third = sorted((INPUTS / "records").glob("empty_then_filled_month*"))
    update(cli, first, "--keep", 30, "--reasoner", reasoner)
    assert "'rating' was empty, and now has values" in update(cli, second).out
    assert update(cli, third, "--json").json["batch"]["accuracy"] >= 97


def test_a_column_that_was_empty_takes_its_type_from_its_first_values(cli):
    update(cli, INPUTS / "records" / "empty_then_filled_month1.csv", "--keep", 30)
    assert (
        "'rating' was empty" in update(cli, INPUTS / "records" / "empty_then_words_month2.csv").out
    )
    table = metacbr.Maintainer.load("state").kept_cases_.table
    assert table.nominal[table.position("rating")]


@pytest.mark.parametrize("kind", ["row_index", "classlabel", "signed_labels"])
def test_a_second_month_is_read_as_the_first_was(cli, kind):
    first, second = sorted((INPUTS / "records").glob(f"{kind}_month*"))
    update(cli, first, "--keep", 30)
    batch = update(cli, second, "--json").json["batch"]
    assert batch["accuracy"] > 80
    assert not any("New class" in note for note in batch["notes"])


def test_update_carries_on_with_the_options_of_maintain(cli):
    cases = CASES.assign(customer=[f"u{at % 70}" for at in range(400)], sure="no", day=range(400))
    cases.loc[250, "sure"] = "yes"
    cases[:200].to_csv("0.csv", index=False)
    cases[200:].to_csv("1.csv", index=False)
    columns = ["--target", "label", "--group", "customer", "--pin-column", "sure", "--time", "day"]
    aims = ["--keep", 30, "-k", 5, "--vote", "distance", "--balanced", "--class-weight", "bad=2"]
    cli(
        "maintain",
        "0.csv",
        "-o",
        "kept.csv",
        "--state",
        "state",
        "--editor",
        "compact",
        *columns,
        *aims,
    )
    kept = Path("kept.csv").read_bytes()
    assert "came before, as batch 1" in update(cli, "0.csv").out
    assert Path("kept.csv").read_bytes() == kept
    assert "doing no worse" in update(cli, "1.csv").out
    maintainer = metacbr.Maintainer.load("state")
    wanted = {"keep": 30, "k": 5, "vote": "distance", "balanced": True, "class_weight": {"bad": 2}}
    assert wanted.items() <= maintainer.get_params().items()
    served, written = maintainer.kept_cases_, pd.read_csv("kept.csv")
    assert list(served.groups) == list(written["customer"])
    assert "c250" in set(written["id"])


def test_a_first_update_takes_the_options_of_maintain(cli, months):
    aims = ["--max-loss", 3, "-k", 1, "--vote", "distance", "--reasoner", "saved", "--balanced"]
    cli("maintain", "0.csv", "-o", "once.csv", *aims)
    update(cli, "0.csv", *aims)
    assert Path("kept.csv").read_bytes() == Path("once.csv").read_bytes()
    assert metacbr.Maintainer.load("state").max_loss == 3


def test_runs_at_the_same_time_take_turns(cli, months):
    update(cli, "0.csv", "--keep", 20)

    def run(month):
        options = make_parser().parse_args(["update", "state", f"{month}.csv", "-o", "kept.csv"])
        return options.module.run(options)["seen"]

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(run, [1, 2, 3])) == [200, 300, 400]


def test_corrections_need_no_file(cli, months):
    update(cli, "0.csv", "--keep", 20, "--pin", "c17")
    assert "c17" in set(pd.read_csv("kept.csv")["id"])
    text = update(cli, "--retract", "c17", "--pin", "c18", "--keep", 9).out
    assert "1 it was retracted" in text
    assert b"c17" not in Path("state").read_bytes()
    assert (len(kept := pd.read_csv("kept.csv")), "c18" in set(kept["id"])) == (9, True)


def test_a_state_from_python_can_go_on_with_files(cli, months):
    first = CASES[:100].drop(columns="id")
    metacbr.Maintainer(500).partial_fit(first.drop(columns="label"), first["label"]).save("state")
    CASES[100:200].drop(columns="id").to_csv("1.csv", index=False)
    assert "--target" in update(cli, "1.csv", status=2).err
    update(cli, "1.csv", "--target", "label")
    pd.testing.assert_frame_equal(pd.read_csv("kept.csv"), CASES[:200].drop(columns="id"))


def test_the_report_shows_every_batch_and_users_text_stays_text(cli):
    cases = CASES.replace({"label": {"bad": "<script>alert(1)</script>"}})
    for month in range(2):
        cases[100 * month :][:100].to_csv(f"{month}.csv", index=False)
        document = update(cli, f"{month}.csv", "--keep", 20, "--report", "r.html", "--json").json
    page = Path("r.html").read_text(encoding="utf-8")
    assert (page.count("<svg"), "<script" in page, "&lt;script" in page) == (4, False, True)
    assert f"{document['batch']['accuracy']:.1f}%" in page


def test_a_state_of_version_1_goes_on(cli, months):
    """It was made by ``update`` from 0.csv and 1.csv with --keep 20 --memory 150 --pin c5."""
    shutil.copy(ROOT / "tests" / "stored" / "state_version_1.npz", "state")
    assert update(cli, "1.csv", "--json").json["repeats"] == 2
    assert set(lines_of("kept.csv")[1:]) < set(lines_of("0.csv", "1.csv"))
    document = update(cli, "2.csv", "--json").json
    assert (document["kept"], document["remembered"], document["seen"]) == (20, 150, 300)
    assert document["batch"]["accuracy"] > 75
    assert "c5" in set(pd.read_csv("kept.csv")["id"])
