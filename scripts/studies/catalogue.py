"""Every editor's deletion, accuracy and time, from a meta-case base."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from maintenance.scoring import harmonic_mean
from metacase.retain.metacases import MetaCaseBase
from studies.output import Output


def run_catalogue(output: Output, meta: MetaCaseBase) -> None:
    """Write one table and one plot, averaged first within each data set."""
    figures = {name: meta.outcomes(name) for name in ("deleted", "accuracy", "balanced_accuracy")}
    figures["harmonic"] = harmonic_mean(figures["deleted"], figures["accuracy"])
    figures["milliseconds"] = 1000 * meta.outcomes("seconds")
    table = pd.DataFrame(
        {n: each.groupby(meta.datasets).mean().mean() for n, each in figures.items()}
    )
    table = table.sort_values("harmonic", ascending=False).rename_axis("editor")
    output.table("editors", f"Editors on {len(set(meta.datasets))} data sets, no guards", table, 1)
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2, 1])
    ours = table.index.str.startswith("compact")
    line = table[table.index.str.startswith("compact(")].sort_values("deleted")
    left.plot(line["deleted"], line["accuracy"], color="C1", lw=1)
    left.scatter(table["deleted"], table["accuracy"], c=["C1" if each else "C0" for each in ours])
    for name, row in table.iterrows():
        label = str(name).removeprefix("compact(keep=").removesuffix(")")
        place = row["deleted"], row["accuracy"]
        ahead = table["deleted"].sub(place[0]).between(0.01, 8)
        crowded = (ahead & table["accuracy"].sub(place[1]).abs().lt(0.25)).any()
        side: dict[str, Any] = {"xytext": (-5, 0), "ha": "right"} if crowded else {"xytext": (5, 0)}
        left.annotate(label, place, textcoords="offset points", fontsize=8, va="center", **side)
    left.margins(x=0.08)
    left.set(xlabel="deleted (%)", ylabel="held-out accuracy (%)")
    left.set_title("Up and to the right is better; the line is compact at each size")
    times = table["milliseconds"].drop("none", errors="ignore").sort_values()
    right.barh(
        times.index, times, color=["C1" if "compact" in name else "C0" for name in times.index]
    )
    right.set(xscale="log", xlabel="milliseconds, given the neighbour graph")
    right.tick_params(axis="y", labelsize=8)
    output.plot("editors", figure)
