"""Files whose solutions are free text, vectors or lists, and files that have none."""

import numpy as np
import pandas as pd
import pytest

import metacbr
from cbr.similarity.sentences import SentenceModel
from tests.plain import unit_words

RANDOM = np.random.default_rng(0)
PARTS = ["gasket", "hose", "clamp", "baffle", "plug", "magneto"]
FIXES = ["removed and replaced the", "cleaned and then adjusted that", "tightened each loose"]


def log(size=120):
    """Each fault has its own repair, in one of many wordings. Rows 0 and 1 contradict."""
    faults = RANDOM.integers(6, size=size)
    table = pd.DataFrame({"id": [f"c{at}" for at in range(size)]})
    table["hours"] = (100 * faults + RANDOM.normal(0, 5, size)).round(2)
    table["heat"] = (faults % 2 * 50 + RANDOM.normal(0, 2, size)).round(2)
    table["repair"] = [
        f"{FIXES[fault % 3]} {PARTS[fault]} no{at}" for at, fault in enumerate(faults)
    ]
    table.loc[1, ["hours", "heat"]] = table.loc[0, ["hours", "heat"]]
    table.loc[1, "repair"] = 'sent it back, "as is"\nto its maker'
    return table


@pytest.fixture
def cli(cli):
    return lambda line, **options: cli(*line.split(), **options)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    chosen = SentenceModel.chosen
    monkeypatch.setattr(SentenceModel, "chosen", lambda given: chosen(unit_words))
    log().to_csv(tmp_path / "log.csv", index=False)
    log(60).to_csv(tmp_path / "later.csv", index=False)
    for name in ("log", "later"):
        products = pd.read_csv(tmp_path / f"{name}.csv").drop(columns="repair")
        products.to_csv(tmp_path / f"{name}_items.csv", index=False)


def test_a_log_of_repairs_gets_smaller_and_keeps_its_conflict(cli):
    run = cli(
        "maintain log.csv --task solutions -k 1 -o kept.csv --reasons why.csv --test later.csv"
    )
    kept, whole = pd.read_csv("kept.csv"), pd.read_csv("log.csv")
    assert {"c0", "c1"} <= set(kept["id"])
    assert len(kept) < 60
    assert kept.equals(whole[whole["id"].isin(kept["id"])].reset_index(drop=True))
    assert "solution quality" in run.out
    assert "metacbr conflicts" in run.out
    assert "metacbr update" not in run.out


@pytest.mark.parametrize("decision", ["delete", "relabel"])
def test_a_conflict_is_reviewed_and_applied(cli, decision):
    assert "c1: sent it back" in cli("conflicts log.csv --task solutions -o review.csv").out
    review = pd.read_csv("review.csv")
    assert list(review["id"]) == ["c0", "c1"]
    review.assign(decision=["keep", decision]).to_csv("review.csv", index=False)
    cli("apply log.csv review.csv --task solutions -o mended.csv")
    mended = pd.read_csv("mended.csv")
    assert len(mended) == (119 if decision == "delete" else 120)
    assert not mended["repair"].str.contains("sent it back").any()
    assert metacbr.conflicts(metacbr.read("mended.csv", task="solutions")).empty


@pytest.mark.parametrize("kind", ["lists", "vectors"])
def test_solutions_may_be_lists_or_vectors(cli, kind):
    table = pd.read_csv("log.csv")
    words = table.pop("repair").str.split().str[:-1]
    table["solution"] = words if kind == "lists" else list(unit_words(words.str.join(" ")))
    table.to_parquet("log.parquet")
    cli("audit log.parquet --task solutions -o review.csv")
    review = pd.read_csv("review.csv")
    assert list(review["id"][review["flagged"]]) == ["c1"]
    review.assign(decision=np.where(review["flagged"], "delete", "")).to_csv("review.csv")
    cli("apply log.parquet review.csv --task solutions -o mended.parquet")
    assert "c1" not in set(pd.read_parquet("mended.parquet")["id"])
    cli("maintain mended.parquet --task solutions --keep 12 -o kept.parquet --reasons why.csv")
    assert len(pd.read_parquet("kept.parquet")) == 12


def test_a_file_with_no_labels(cli):
    assert "What fewer cases would give" in cli("maintain log_items.csv --no-target -o a.csv").out
    assert len(pd.read_csv("a.csv")) == 119
    options = "--no-target --within 0.2 --test later_items.csv --reasons why.csv --json"
    result = cli(f"maintain log_items.csv {options} -o b.csv").json
    assert result["cases_after"] == 6
    assert result["evidence"]["cases"] == 60
    assert 0 < result["evidence"]["loss"] < 10
    assert set(pd.read_csv("why.csv")["decided_by"]) <= set(pd.read_csv("b.csv")["id"])
    for command in ("duplicates", "audit"):
        assert "c0, c1" in cli(f"{command} log_items.csv --no-target").out
    assert "nearest_distance" in cli("describe log_items.csv --no-target --by-case").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("log.csv", "--task solutions"),
        ("log_items.csv", "--no-target"),
        ("log_items.csv --no-target --target heat", "either --target or --no-target"),
        ("log_items.csv --no-target --save saved", "can be saved"),
        ("log.csv --task solutions --save saved", "can be saved"),
        ("log.csv --task solutions --editor drop3", "no classes or enemies"),
    ],
)
def test_a_refusal_names_the_way_out(cli, arguments, message, tmp_path):
    assert message in cli(f"maintain {arguments} -o kept.csv", status=2).err
    assert not (tmp_path / "kept.csv").exists()
