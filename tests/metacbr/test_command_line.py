import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from maintenance.registry import BUILT_IN
from metacase.base.store import shipped
from tests.conftest import ROOT, numbered, table


@pytest.fixture
def source(cli):
    table(90).to_csv("in.csv", index=False)
    return "in.csv"


def test_maintain_prints_the_outcome(cli):
    table(300, class_sep=2).to_csv(source := "in.csv", index=False)
    document = cli("maintain", source, "-o", "a.csv", "--json").json
    assert (document["cases_before"], document["cases_after"]) == (300, len(pd.read_csv("a.csv")))
    text = cli("maintain", source, "-o", "b.csv").out
    assert f"Kept {document['cases_after']} of 300 cases" in text
    assert f"The editor was {document['editor']}." in " ".join(text.split())
    assert "Trials" not in text
    assert f"from {document['accuracy_before']:.1f}% to {document['accuracy_after']:.1f}%" in text


def test_an_infinite_value_is_null_with_a_note(cli):
    Path("in.csv").write_text("x,label\n0,a\n0,a\n1,b\n1,b\n")
    first = cli("describe", "in.csv", "--json").json["measures"][0]
    assert (first["measure"], first["value"]) == ("F1", None)
    assert "infinite" in first["note"]


@pytest.mark.parametrize(
    ("noise", "verdict", "implied"),
    [(0, "easier than most", "little noise"), (0.9, "harder than most", "much overlap or noise")],
)
def test_describe_explains(cli, noise, verdict, implied):
    table(200, flip_y=noise, class_sep=4).to_csv("in.csv", index=False)
    document = cli("describe", "in.csv", "--json").json
    n3 = next(row for row in document["measures"] if row["measure"] == "N3")
    known = shipped("classification").features["N3"]
    assert 100 * (known < n3["value"]).mean() <= n3["rank"] <= 100 * (known <= n3["value"]).mean()
    assert (n3["verdict"], implied in document["summary"][1]) == (verdict, True)
    text = cli("describe", "in.csv").out
    assert all(each in text for each in [*document["summary"], n3["meaning"]])


def test_recommend_gives_times(cli, source):
    assert all(row["seconds"] > 0 for row in cli("recommend", source, "--json").json["ranking"])


def test_editors_are_listed_with_their_facts(cli):
    assert [row["name"] for row in cli("editors", "--json").json["editors"]] == list(BUILT_IN)
    assert "Angiulli 2007; 1-NN only" in cli("editors").out


def test_pinning_by_id_and_by_column(cli):
    frame = table(90)
    frame.insert(1, "vital", ["yes"] * 3 + [""] * 87)
    frame.to_csv("in.csv", index=False)
    cli(
        "maintain",
        "in.csv",
        "-o",
        "out.csv",
        "--pin-column",
        "vital",
        "--pin",
        "c50,c51",
        "--keep",
        9,
    )
    assert {"c0", "c1", "c2", "c50", "c51"} < set(pd.read_csv("out.csv")["id"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "lable"], "Did you mean 'label'"),
        (["--editor", "icff"], "Did you mean 'icf'"),
        (["--task", "regression"], "must hold numbers, but line 2"),
        (["--weight", "a"], "COLUMN=NUMBER"),
        (["--jobs", "0"], "at least 1"),
        (["--removed", "out.csv"], "two outputs"),
        (["--report", "nowhere/r.html"], "folder is missing"),
        (["--pin-column", "a"], "Mark cases with"),
    ],
)
def test_a_fault_exits_with_2_and_one_message(cli, source, arguments, message):
    run = cli("maintain", source, "-o", "out.csv", *arguments, status=2)
    assert message in run.err
    assert (run.out, Path("out.csv").exists()) == ("", False)


def test_control_characters_do_not_reach_the_terminal(cli):
    Path("in.csv").write_text(numbered(1).read_text().replace("keep", "\x1b[31mkeep"))
    assert "\\x1b[31mkeep" in cli("audit", "in.csv").out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "metacbr", "maintain", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    assert "--max-loss" in run.stdout
    assert not [name for name in ("numpy", "pandas", "numba", "sklearn") if name in run.stderr]


def test_the_main_job_on_a_public_data_set(cli, shared_data):
    run = cli(
        "maintain", shared_data / "classification" / "credit-g.arff.gz", "-o", "kept.arff", "--json"
    )
    assert (
        cli("describe", "kept.arff", "--json").json["input"]["cases"]
        == run.json["cases_after"]
        < 500
    )
