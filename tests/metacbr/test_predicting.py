"""--save, --test, predict and evaluate."""

from pathlib import Path

import pandas as pd
import pytest

import metacbr
from tests.conftest import table


def as_saved(frame):
    """With units, decimal commas and codes that look like numbers."""
    weights = frame["a"].map(lambda value: f"{value:.2f} kg".replace(".", ","))
    return frame.assign(a=weights, code=["007" if each > 0 else "x1" for each in frame["b"]])[
        ["id", "a", "b", "c", "d", "code", "label"]
    ]


@pytest.fixture
def maintained(cli):
    frame = as_saved(table(260))
    frame[:200].to_csv("cases.csv", sep=";", decimal=",", index=False)
    frame[200:].iloc[:, ::-1].to_excel("test.xlsx", index=False)
    arguments = "cases.csv -o kept.csv --save saved.bin --test test.xlsx --json"
    return cli("maintain", *arguments.split()).json


def test_all_three_commands_give_one_figure(cli, maintained):
    cli("predict", "saved.bin", "test.xlsx", "-o", "answers.csv")
    answers = pd.read_csv("answers.csv")
    right = 100 * (answers["predicted"] == answers["label"]).mean()
    assert maintained["accuracy_after"] == pytest.approx(right)
    for scored in ("kept.csv", "saved.bin"):
        assert cli("evaluate", scored, "--test", "test.xlsx", "--json").json[
            "accuracy"
        ] == pytest.approx(right)
    assert (
        f"{maintained['accuracy_before']:.1f}"
        in cli("evaluate", "cases.csv", "--test", "test.xlsx").out
    )


def test_python_reads_queries_as_the_file_was_read(cli, maintained):
    cli("predict", "saved.bin", "test.xlsx", "-o", "answers.csv")
    answers = metacbr.load_reasoner("saved.bin").predict(pd.read_excel("test.xlsx"))
    assert list(answers) == list(pd.read_csv("answers.csv")["predicted"])


def test_what_cannot_be_answered_is_named(cli, maintained):
    queries = pd.read_excel("test.xlsx")
    queries.rename(columns={"c": "see"}).to_csv("renamed.csv", index=False)
    queries.drop(columns="label").to_csv("bare.csv", sep=";", decimal=",", index=False)
    assert "'c'" in cli("predict", "saved.bin", "renamed.csv", "-o", "out.csv", status=2).err
    assert "'label'" in cli("evaluate", "kept.csv", "--test", "bare.csv", status=2).err
    assert "damaged" in cli("predict", "kept.csv", "bare.csv", "-o", "out.csv", status=2).err
    assert "--k" in cli("evaluate", "saved.bin", "--test", "test.xlsx", "-k", 5, status=2).err
    assert not Path("out.csv").exists()


def test_the_test_file_is_never_overwritten(cli, maintained):
    before = Path("test.xlsx").read_bytes()
    cli("maintain", "cases.csv", "--test", "test.xlsx", "-o", "test.xlsx", "--force", status=2)
    assert Path("test.xlsx").read_bytes() == before


def test_weighted_figures_are_labelled_and_come_with_plain_accuracy(cli):
    table(100).to_csv("cases.csv", index=False)
    for option, name in ((["--balanced"], "balanced"), (["--class-weight", "bad=3"], "weighted")):
        out = cli("maintain", "cases.csv", "-o", "kept.csv", "--force", "-v", *option).out
        assert f"{name} accuracy % 95% interval plain accuracy %" in out
        assert f"deleted % {name} accuracy %" in out


def test_scores_are_the_shares_and_the_nearest_similarity(cli, maintained):
    cli("predict", "saved.bin", "test.xlsx", "-o", "answers.csv", "--scores")
    answers, reasoner = pd.read_csv("answers.csv"), metacbr.load_reasoner("saved.bin")
    queries = pd.read_excel("test.xlsx")
    assert list(answers)[-4:] == ["predicted", "similarity", "share_bad", "share_good"]
    assert list(answers["predicted"]) == list(reasoner.predict(queries))
    assert answers.iloc[:, -2:].to_numpy() == pytest.approx(
        reasoner.predict_proba(queries), abs=1e-6
    )
    nearest = reasoner.neighbours(queries).groupby("query")["distance"].min().to_numpy()
    assert list(answers["similarity"]) == pytest.approx(1 - nearest / 5**0.5, abs=1e-6)
