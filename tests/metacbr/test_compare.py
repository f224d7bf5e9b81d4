"""``compare``: its scores against plain arithmetic, its tests against known values, its files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metacbr
from metacase.comparison import statistics
from metacase.retain import outcomes
from metacase.retain.scoring import Protocol
from metacbr.comparing import Comparison, files, latex
from tests import plain
from tests.conftest import ROOT, table

SETS = {f"set{seed}": metacbr.CaseBase(*plain.awkward("mixed", 50, seed)) for seed in range(3)}


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr(Comparison, "figures", dict.fromkeys(["critical_difference", "tradeoff"]))
    monkeypatch.setattr(files, "_picture", lambda figure, kind: b"")


def every(step):
    def select(self, cases):
        return np.arange(len(cases)) % step == 0

    return type("Every", (metacbr.Editor,), {"select": select})


def test_scores_match_plain_arithmetic():
    X, y = plain.awkward("mixed", 50, 1)
    expected = []
    for seed in (4, 5):
        base, test = np.split(np.random.default_rng(seed).permutation(50)[:40], [24])
        kept = metacbr.get_editor("cnn", k=1).fit(X.iloc[base], y[base]).sample_indices_
        nearest = plain.distances(X.iloc[base], queries=X.iloc[test])[:, kept].argmin(axis=1)
        right, deleted = 100 * np.mean(y[base][kept][nearest] == y[test]), 100 - len(kept) / 0.24
        expected.append([2 * deleted * right / (deleted + right), right])
    options = {"splits": 2, "max_rows": 40, "k": 1, "random_state": 4}
    for score, mean in zip(["harmonic", "accuracy"], np.mean(expected, axis=0), strict=True):
        scores = metacbr.compare(SETS, ["enn", "cnn"], score=score, **options).scores
        assert (list(scores.index), list(scores.columns)) == (list(SETS), ["enn", "cnn"])
        assert scores.loc["set1", "cnn"] == pytest.approx(mean)


def test_the_tests_match_their_formulas():
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(14, 4)) + np.array([0, 0.2, 1, 2]))
    ranks = stats.rankdata(-scores, axis=1).mean(axis=0)
    assert list(statistics.mean_ranks(scores).sort_index()) == pytest.approx(ranks)
    chi_squared = 12 * 14 / 20 * (np.sum(ranks**2) - 25)
    assert statistics.friedman(scores) == pytest.approx(
        (chi_squared, stats.chi2.sf(chi_squared, 3))
    )
    gap = 2.569 * np.sqrt(20 / (6 * 14))  # From Demšar's table of critical values.
    assert statistics.critical_difference(scores) == pytest.approx(gap, abs=1e-3)
    pairs = statistics.pairs(scores).sort_values("wilcoxon_p")
    holm = np.maximum.accumulate(pairs["wilcoxon_p"] * np.arange(6, 0, -1)).clip(upper=1)
    assert list(pairs["holm_p"]) == pytest.approx(list(holm))
    groups = statistics.groups(scores)
    assert 0 < (pairs["nemenyi_p"] < 0.05).sum() < 6
    for pair in pairs.itertuples():
        is_joined = any({pair.better, pair.worse} <= set(group) for group in groups)
        assert (
            is_joined == (pair.nemenyi_p > 0.05) == (ranks[pair.worse] - ranks[pair.better] < gap)
        )


@pytest.mark.parametrize(
    "lead", [[1, 2, 3, -4, 5, 6.5], [0, 1, 1, -1, 2, 2], np.arange(-3.3, 17), range(-20, 40)]
)
def test_wilcoxons_p_is_scipys(lead):
    pytest.importorskip("scipy", "1.15", "before that, its test of tied ranks was approximate")
    p = statistics.pairs(pd.DataFrame({"a": lead, "b": 0.0}))["wilcoxon_p"].item()
    assert p == pytest.approx(stats.wilcoxon(lead).pvalue)


@pytest.mark.parametrize(("wins", "ties", "p"), [(4, 10, 0.125), (20, 60, 2**-19), (0, 20, 1)])
def test_ties_do_not_make_wilcoxons_test_approximate(wins, ties, p):
    scores = pd.DataFrame({"a": [1.0] * wins + [0.0] * ties, "b": 0.0})
    assert statistics.pairs(scores)["wilcoxon_p"].item() == pytest.approx(p)


def test_the_pareto_front():
    points = pd.DataFrame([[1, 5], [1, 5], [1, 4], [3, 3], [2, 2], [4, 0]])
    assert list(statistics.on_pareto_front(points)) == [True, True, False, True, False, True]


def test_groups_and_times_are_never_on_both_sides():
    X, y = plain.awkward("continuous", 60)
    groups, times = np.arange(60) // 7, np.arange(60) // 2
    for given in ({"groups": groups}, {"times": times}, {"groups": groups, "times": times}):
        for *_, split in Protocol(splits=3, max_rows=50).draws(metacbr.CaseBase(X, y, **given)):
            base, held_out = split.base.rows, split.held_out.rows
            assert 26 <= len(base) <= 34
            assert "groups" not in given or not set(groups[base]) & set(groups[held_out])
            assert "times" not in given or times[base].max() < times[held_out].min()


def test_a_run_resumes_and_notices_what_has_changed(tmp_path, monkeypatch, no_pictures):
    ran, real = [], outcomes.timed_edit

    def counted(candidate, *arguments):
        ran.append(str(candidate))
        if len(ran) == 3:
            raise KeyboardInterrupt
        return real(candidate, *arguments)

    def fresh(sets=SETS, step=2, **options):
        before = len(ran)
        found = metacbr.compare(sets, ["enn", every(step)], tmp_path, splits=1, **options)
        assert found.summary.loc["Every", "deleted"] == pytest.approx(100 - 100 / step)
        assert found.reused == 6 - len(ran[before:])
        return ran[before:]

    monkeypatch.setattr(outcomes, "timed_edit", counted)
    with pytest.raises(KeyboardInterrupt):
        fresh()
    assert fresh() == ["enn", "Every"] * 2
    assert fresh(score="accuracy") == []
    assert fresh(step=3) == ["Every"] * 3
    assert fresh(SETS | {"set0": SETS["set0"].measured_by("gower")}, step=3) == ["enn", "Every"]
    assert len(fresh(k=1)) == 6
    assert len(fresh(k=1, random_state=1)) == 6
    (tmp_path / files.SAVED / "outcomes.json").write_text("damaged")
    assert len(fresh(k=1)) == 6


@pytest.mark.slow
def test_workers_and_a_cluster_give_the_same_scores():
    from distributed import LocalCluster

    editors = ["ib3", "random", every(3)]
    serial = metacbr.compare(SETS, editors, splits=1).scores
    assert metacbr.compare(SETS, editors, splits=1, jobs=2).scores.equals(serial)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        spread = metacbr.compare(SETS, editors, splits=1, scheduler=cluster.scheduler_address)
    assert spread.scores.equals(serial)


def test_failures_are_named_and_all_are_ranked_on_the_same_data():
    class Fussy(metacbr.Editor):
        def select(self, cases):
            return np.ones(len(cases), dtype=bool) if len(cases) > 20 else 1 / 0

    small, tiny = (metacbr.CaseBase(*plain.awkward("mixed", size)) for size in (20, 3))
    found = metacbr.compare(SETS | {"small": small, "tiny": tiny}, ["cnn", Fussy], splits=1)
    assert list(found.failures["dataset"]) == ["tiny", "small"]
    assert found.summary.loc["cnn", "harmonic"] == pytest.approx(found.scores["cnn"][:3].mean())
    assert "Fussy failed on small" in str(found)
    assert "3 of 4 data sets" in str(found)


def test_the_command_writes_tables_in_which_names_stay_text(cli):
    names = ["=1+1", "50%_of $x$ & {y}"]
    for seed, name in enumerate(names):
        table(40, seed).to_csv(f"{name}.csv", index=False)
    sources = [f"{name}.csv" for name in names]
    editors = ["--editor", "hmn_ei", "random(keep=30%)", "none"]
    run = cli("compare", *sources, *editors, "-o", "out", "--jobs", 1, "--json")
    written = pd.read_csv("out/scores.csv", index_col=0)
    assert list(written.index) == ["'=1+1", names[1]]
    assert written.iloc[1].to_dict() == pytest.approx(run.json["scores"][names[1]])
    text = Path("out/scores.tex").read_text()
    assert r"50\%\_of \$x\$ \& \{y\} &" in text
    assert r"& hmn\_ei & random(keep=30\%) &" in text
    assert latex._text(r"\input{x}") == r"\textbackslash{}input\{x\}"
    assert Path("out/critical_difference.pdf").read_bytes().startswith(b"%PDF")
    assert Path("out/tradeoff.png").read_bytes().startswith(b"\x89PNG")


def test_the_diagram_shows_each_rank_and_each_group():
    found = metacbr.compare(SETS, ["enn", "cnn", "none"], splits=1)
    (axes,) = found.figures["critical_difference"].axes
    labels = [set(text.get_text().split()) for text in axes.texts]
    assert all({name, f"{rank:.2f}"} in labels for name, rank in found.ranks.items())
    assert len(axes.collections) == len(found.groups) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--editor icff", "Did you mean 'icf'"),
        ("-o .", "is not a comparison's"),
        ("--splits 0", "at least 1"),
        ("--target nothing", "Nothing could be compared"),
        ("--task regression --score balanced_accuracy", "is for classes"),
    ],
)
def test_a_fault_gets_one_message_and_loses_nothing(cli, arguments, message):
    table(40).to_csv("in.csv", index=False)
    Path("scores.csv").write_text("mine")
    assert message in cli("compare", "in.csv", *arguments.split(), status=2).err
    assert Path("scores.csv").read_text() == "mine"


def test_the_guides_example_is_short():
    guide = (ROOT / "docs" / "guide" / "compare.md").read_text(encoding="utf-8")
    example = guide.split("```python\n")[1].split("```")[0]
    assert "(metacbr.Editor)" in example
    assert "critical_difference" in example
    assert example.count("\n") < 30
