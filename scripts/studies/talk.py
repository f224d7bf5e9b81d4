"""The experiments of Bridge's talk: choosing an editor, and predicting a classifier's error."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.evaluation import scoring
from cbr.reasoners.saved import SavedReasoner
from cbr.runtime.progress import progress
from cbr.runtime.runner import Workers
from complexity import describe
from maintenance.editor import Editor, edit
from maintenance.usable import check_usable
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retain.scoring import Protocol
from metacase.retrieve.features import landmarks
from metacase.retrieve.voting import NeighbourVote
from metacase.retrieve.wrapper import NeighbourMean
from studies.encoding import encoded
from studies.output import Output, bars
from studies.running import run_each
from studies.splits import figures_of
from studies.statistics import compare

_OVERLAP = {"F1", "F2'", "F3'", "F4'"}
_SEPARABILITY = {"N1'", "N2", "N3", "L1", "L2", "C1", "C2", "N5"}
_FIGURES = ["deleted", "accuracy", "harmonic"]


def _repetitions(editors: Mapping[str, Editor], protocol: Protocol, dataset: DataSet) -> list[Any]:
    """Split 60/20/20. The middle part scores both the meta-case and the target."""
    cases, made = dataset.load(), []
    check_usable(cases, 10)
    for seed in range(protocol.seed, protocol.seed + protocol.splits):
        rows = shuffled_rows(len(cases), seed, protocol.max_rows)
        first, middle, last = np.split(rows, [int(0.6 * len(rows)), int(0.8 * len(rows))])
        source, target = Split.of(cases, first, middle), Split.of(cases, last, middle)
        made.append(
            {
                "source": _described(editors, source, protocol.k, seed),
                "target": _described(editors, target, protocol.k, seed),
                "errors": _classifier_errors(cases, first, middle, source, seed),
            }
        )
    return made


def _described(editors: Mapping[str, Editor], split: Split, k: int, seed: int) -> dict[str, Any]:
    outcomes = {}
    for name, editor in editors.items():
        figures = figures_of(split, edit(editor, split.base), SavedReasoner(k=k))
        both = figures["deleted"], figures["accuracy"]
        outcomes[name] = [*both, scoring.harmonic_mean(*both)]
    measures = describe(split.base, random_state=seed)["value"].to_dict()
    return {"measures": measures, "landmarks": landmarks(split.base, k, seed), "outcomes": outcomes}


def _classifier_errors(
    cases: CaseBase, training: Ints, held_out: Ints, split: Split, seed: int
) -> dict[str, float]:
    X, queries = encoded(cases, training, held_out)
    y, truth = cases.codes[training], cases.codes[held_out]
    hidden = int(np.clip((X.shape[1] + len(cases.classes)) // 2, 4, 50))  # Weka's rule, bounded.
    models = {
        "MLP": MLPClassifier((hidden,), solver="lbfgs", alpha=0.1, max_iter=100, random_state=seed),
        "SVM": SVC(kernel="linear"),
        "tree": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=seed),
    }
    answers = SavedReasoner(k=3).answers(split, np.ones(len(y), dtype=bool))
    errors = {"3-NN": 100 * answers.losses.mean()}
    for name, model in models.items():
        with warnings.catch_warnings(action="ignore"):
            predicted = model.fit(X, y).predict(queries) if np.ptp(y) else y[0]
        errors[name] = 100 * np.mean(predicted != truth)
    return errors


def run_talk(
    output: Output,
    sets: list[DataSet],
    editors: Mapping[str, Editor],
    protocol: Protocol,
    workers: Workers,
) -> None:
    """Write the talk's table on seen and on unseen data sets, and its correlations."""
    job, settings = (
        partial(_repetitions, editors, protocol),
        [list(editors), asdict(protocol), "with landmarks"],
    )
    run = run_each(
        job, sets, label="talk", settings=settings, folder=output.checkpoints, workers=workers
    )
    output.failures(run)
    families = np.array([each.family for each in sets if each.name in run.results])
    output.need_families(families)
    repetitions = list(zip(*run.results.values(), strict=True))
    label, names = "choosing", list(editors)
    job_of = partial(_choices, names, families)
    choosers = [DataSet(str(at), "", partial(list, each)) for at, each in enumerate(repetitions)]  # type: ignore[arg-type]
    chosen = run_each(job_of, choosers, label=label, workers=workers)
    output.failures(chosen)
    outcomes = np.array(
        [[[each["target"]["outcomes"][name] for name in names] for each in r] for r in repetitions]
    )
    titles = {"seen": "1. The talk's protocol", "unseen": "2. With each family unseen"}
    for key, title in titles.items():
        picks = np.array([each[key] for each in chosen.results.values()])
        with_landmarks = np.array([each["landmarks"][key] for each in chosen.results.values()])
        table = _table(outcomes, picks, with_landmarks, names)
        about = f"{len(families)} data sets, {len(picks)} splits; wins and p are against meta-CBR"
        output.table(f"selection_{key}", f"{title} ({about})", table, 2)
        output.plot(f"selection_{key}", bars(table["harmonic"], "harmonic mean", title))
    _report_features(output, [each["features"] for each in chosen.results.values()])
    _report_correlations(output, run.results)


def _choices(names: list[str], families: np.ndarray, repetition: DataSet) -> dict[str, Any]:
    results: Any = repetition.load()
    sources, targets = (
        pd.DataFrame([each[part]["measures"] for each in results]) for part in ("source", "target")
    )
    harmonic = [[each["source"]["outcomes"][name][2] for name in names] for each in results]
    winners, queries = np.array(names)[np.argmax(harmonic, axis=1)], targets.to_numpy()
    selector, unseen = NeighbourVote(sources, winners, families), np.zeros(len(queries), dtype=int)
    for family in progress(np.unique(families), "families"):
        others = families != family
        blind = NeighbourVote(sources[others], winners[others], families[others])
        unseen[~others] = [names.index(blind.choose(query)) for query in queries[~others]]
    seen = [names.index(selector.choose(query)) for query in queries]
    with_landmarks = _with_landmarks(results, np.array(harmonic), families)
    return {
        "seen": seen,
        "unseen": unseen,
        "features": selector.features,
        "landmarks": with_landmarks,
    }


def _with_landmarks(
    results: list[Any], harmonic: np.ndarray, families: np.ndarray
) -> dict[str, Ints]:
    """Choose by the same wrapper and k-NN, offered the landmarks too, from 15 meta-cases' means."""
    sources, targets = (
        pd.DataFrame([each[part]["measures"] | each[part]["landmarks"] for each in results])
        for part in ("source", "target")
    )
    queries = targets.reindex(columns=sources.columns).to_numpy(float)

    def choices(known: np.ndarray, asked: np.ndarray) -> list[int]:
        selector = NeighbourMean(sources[known], harmonic[known], families[known])
        return [int(selector.predict(query).argmax()) for query in queries[asked]]

    everyone, unseen = np.ones(len(queries), dtype=bool), np.zeros(len(queries), dtype=np.int64)
    for family in np.unique(families):
        unseen[families == family] = choices(families != family, families == family)
    return {"seen": np.array(choices(everyone, everyone)), "unseen": unseen}


def _table(
    outcomes: np.ndarray, picks: Ints, with_landmarks: Ints, names: list[str]
) -> pd.DataFrame:
    """``outcomes`` is by split, data set, editor and figure."""
    harmonic = outcomes[..., 2]
    methods = {"choose-best": harmonic.argmax(axis=2)}
    if len(harmonic) > 1:
        methods["best on the other splits"] = (harmonic.sum(axis=0) - harmonic).argmax(axis=2)
    methods |= {"meta-CBR": picks, "meta-CBR with landmarks": with_landmarks}
    methods |= {f"always {name}": np.full_like(picks, at) for at, name in enumerate(names)}
    by_dataset = {
        name: np.take_along_axis(outcomes, chosen[:, :, None, None], axis=2)[:, :, 0].mean(axis=0)
        for name, chosen in methods.items()
    }
    means = pd.DataFrame({name: each.mean(axis=0) for name, each in by_dataset.items()}, _FIGURES).T
    tests = compare(
        pd.DataFrame({name: each[:, 2] for name, each in by_dataset.items()}), "meta-CBR"
    )
    return means.join(tests.drop(columns="mean")).rename_axis("method")


def _report_features(output: Output, subsets: list[list[str]]) -> None:
    sizes = list(map(len, subsets))
    counts = pd.Series([name for subset in subsets for name in subset]).value_counts()
    overlap, separability = (
        sum(bool(kind & set(s)) for s in subsets) for kind in (_OVERLAP, _SEPARABILITY)
    )
    title = (
        f"The wrapper picked {min(sizes)} to {max(sizes)} measures, mean {np.mean(sizes):.1f}. Of "
        f"{len(sizes)} subsets, {overlap} had a measure of overlap, {separability} of separability"
    )
    output.table("measures_picked", title, counts.rename_axis("measure").to_frame("times"))


def _report_correlations(output: Output, results: Mapping[str, list[Any]]) -> None:
    def means(rows: list[dict[str, float]]) -> pd.Series:
        return pd.DataFrame(rows).replace(np.inf, np.nan).mean()

    measures = pd.DataFrame(
        {name: means([r["source"]["measures"] for r in many]) for name, many in results.items()}
    ).T
    errors = pd.DataFrame(
        {name: means([r["errors"] for r in many]) for name, many in results.items()}
    ).T
    errors.insert(0, "mean error", errors.mean(axis=1))
    output.table("measures_and_errors", None, measures.join(errors).rename_axis("dataset"))
    table = pd.DataFrame({name: measures.corrwith(column) for name, column in errors.items()})
    table = table.sort_values("mean error", ascending=False).rename_axis("measure")
    output.table("correlations", "3. Correlation of each measure with classifiers' error", table)
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for axes, name in zip(
        figure.subplots(1, 4, sharey=True), ("C1", "C2", "N1'", "T3"), strict=True
    ):
        axes.scatter(measures[name], errors["mean error"], s=12)
        axes.set(xlabel=name, title=f"r = {table['mean error'][name]:.2f}")
    figure.supylabel("mean error (%)")
    output.plot("correlations", figure)
