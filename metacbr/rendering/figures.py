"""The report's plots."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.evaluation.held_out import Z_95
from complexity import complexity_profile
from metacase.result import Result

KEPT, DELETED, CHOSEN = "#1f6f8b", "#b9c2c9", "#d1571c"
_MOST_POINTS, _PIVOTS, _MOST_CLASSES = 4000, 100, 9
_MOST_ATTRIBUTES, _MOST_IN_PROFILE = 24, 20_000


def figures_of(result: Result) -> dict[str, Figure]:
    """Draw every plot of the report."""
    plots = {"frontier": _frontier, "recall": _recall, "profile": _profile, "map": _map}
    if not result.cases.solutions.has_classes:
        del plots["recall"]
    if not result.cases.solutions.are_present:
        del plots["profile"]
    if result.weights is not None:
        plots["weights"] = _weights
    if result.evidence.routing is not None:
        plots["threshold"] = _threshold
    figures = {}
    for name, draw in plots.items():
        with own_style():
            figures[name] = Figure(figsize=(5.4, 3.8), layout="constrained")
            axes = figures[name].subplots()
            axes.spines[["top", "right"]].set_visible(False)
            draw(axes, result)
    return figures


def own_style() -> AbstractContextManager[None]:
    """Set aside the user's settings for matplotlib, so that the page is the same for everyone."""
    return style.context("default")


def _literal(label: object) -> str:
    """Return a user's label so that matplotlib shows it as text, and not as mathematics."""
    text = "".join(each if each.isprintable() else " " for each in str(label))
    text = text if len(text) <= 22 else f"{text[:21]}…"
    return f" {text}".replace("$", r"\$")  # A legend would hide a leading underscore.


def _frontier(axes: Axes, result: Result) -> None:
    curve, evidence = result.curve, result.evidence
    kept, change, margin = 100 - curve["deleted"], -curve["loss"], Z_95 * curve["error"]
    axes.axhline(0, color="grey", lw=0.8)
    axes.fill_between(kept, change - margin, change + margin, color=KEPT, alpha=0.15, lw=0)
    axes.plot(kept, change, "o-", color=KEPT, ms=4, label=evidence.measure)
    for column, name, before, line in (
        ("balanced_accuracy", "mean recall", evidence.balanced_before, "--"),
        ("auc", "ranking", evidence.auc_before, ":"),
    ):
        if before is not None and curve[column].notna().any():
            axes.plot(kept, curve[column] - before, line, color="black", lw=1, label=name)
    loss, (low, high) = result.evidence.loss, result.evidence.loss_interval
    delivered = 100 * result.edit.kept.mean(), -loss, [[high - loss], [loss - low]]
    axes.errorbar(*delivered, fmt="*", color=CHOSEN, ms=16, elinewidth=1.2, label="result")
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.set(xlabel="cases kept (%)", ylabel="change (points)")
    axes.minorticks_off()
    above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "columnspacing": 1}
    axes.legend(frameon=False, fontsize=9, ncols=4, **above)


def _threshold(axes: Axes, result: Result) -> None:
    routing = result.evidence.routing
    assert routing is not None
    for column, name, colour in (
        ("answered", "answered", KEPT),
        ("right", "right", "black"),
        ("turned_away", "strays turned away", CHOSEN),
    ):
        for when, line in (("before", ":"), ("after", "-")):
            curve = routing.curve[routing.curve["when"] == when].dropna(subset=column)
            label = name if when == "after" and len(curve) else None
            axes.plot(curve["threshold"], curve[column], line, color=colour, label=label)
    for value, line in zip(routing.figures["threshold"], ":-", strict=True):
        if np.isfinite(value):
            axes.axvline(value, color="grey", lw=0.8, ls=line)
    axes.set(xlabel="threshold", ylabel="held-out share (%)", ylim=(0, 102))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))


def _recall(axes: Axes, result: Result) -> None:
    classes = result.evidence.classes.head(2 * _MOST_CLASSES)
    places = np.arange(len(classes))
    axes.figure.set_figheight(1.1 + 0.3 * len(classes))  # type: ignore[union-attr]
    for when, shift, colour in (("before", -0.2, DELETED), ("after", 0.2, KEPT)):
        axes.barh(places + shift, classes[f"recall_{when}"], 0.4, color=colour, label=when)
        low, high = np.transpose(classes[f"recall_{when}_interval"].tolist())
        axes.hlines(places + shift, low, high, color="black", lw=0.8)
    axes.set_yticks(places, list(map(_literal, classes["label"])))
    axes.set(xlabel="held-out recall (%)", xlim=(0, 100), ylim=(len(classes) - 0.5, -0.5))
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))


def _weights(axes: Axes, result: Result) -> None:
    assert result.weights is not None
    weights = result.weights.head(_MOST_ATTRIBUTES)
    places = np.arange(len(weights))
    axes.figure.set_figheight(0.8 + 0.25 * len(weights))  # type: ignore[union-attr]
    axes.barh(places, 100 * weights, color=KEPT)
    axes.set_yticks(places, list(map(_literal, weights.index)))
    axes.set(xlabel="share of the distance (%)", ylim=(len(weights) - 0.5, -0.5))


def _profile(axes: Axes, result: Result) -> None:
    shares = np.linspace(0, 1, 201)
    cases = result.cases
    if len(cases) > _MOST_IN_PROFILE:
        cases = cases.take(result.order[:_MOST_IN_PROFILE])
    profile = np.quantile(complexity_profile(cases), shares, method="nearest")
    axes.fill_between(100 * shares, profile, color=KEPT, alpha=0.25, step="mid")
    axes.step(100 * shares, profile, color=KEPT, where="mid")
    axes.set(xlabel="cases, from easiest to hardest (%)", ylabel="complexity")
    axes.set(xlim=(0, 100), ylim=(0, 1.02))


def _map(axes: Axes, result: Result) -> None:
    cases, kept = result.measured, result.edit.kept
    shown = np.random.default_rng(0).permutation(len(cases))[:_MOST_POINTS]
    (x, y), staying = _projected(cases, shown).T, kept[shown]
    colours: Any = cases.targets[shown] if cases.solutions.are_scalar else np.zeros(len(shown))
    look: dict[str, Any] = {"vmin": colours.min(), "vmax": colours.max(), "rasterized": True}
    if cases.solutions.has_classes:
        order = pd.Series(cases.class_sizes).nlargest(_MOST_CLASSES).index
        palette = dict(zip(order, [f"C{at}" for at in (0, 1, 2, 3, 4, 5, 6, 8, 9)], strict=False))
        colours = np.array([palette.get(code, "grey") for code in cases.codes[shown]])
        look = {"rasterized": True}
        for code, colour in palette.items():
            axes.plot([], [], "s", color=colour, label=_literal(cases.classes[code]))
        axes.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    size = float(np.clip(6000 / max(staying.sum(), 1), 10, 55))
    axes.scatter(
        x[~staying], y[~staying], s=9, c=colours[~staying], alpha=0.3, linewidths=0, **look
    )
    dots = axes.scatter(
        x[staying], y[staying], s=size, c=colours[staying], edgecolors="black", lw=0.7, **look
    )
    if cases.solutions.is_averaged:
        axes.figure.colorbar(dots, label="target")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _projected(cases: CaseBase, shown: Ints) -> Floats:
    """Place cases in two dimensions by pivot MDS (Brandes & Pich 2006), in their own metric."""
    sample = cases.subset(shown) if len(cases) <= _MOST_IN_PROFILE else cases.take(np.sort(shown))
    places = np.argsort(np.argsort(shown))
    squares = sample.neighbourhood.distances(places, places[:_PIVOTS]) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    directions, sizes, _ = np.linalg.svd(squares, full_matrices=False)
    return directions[:, :2] * np.sqrt(sizes[:2])
