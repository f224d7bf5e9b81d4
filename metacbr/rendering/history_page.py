"""The report of ``update``: accuracy, size and measures, batch by batch."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cbr.evaluation.held_out import wilson_interval
from maintenance.online.state import State
from metacbr.rendering.figures import CHOSEN, DELETED, KEPT, own_style
from metacbr.rendering.page import inline_svg
from metacbr.rendering.templating import template
from metacbr.terminal import Document

_MOST_MARKED, _MOST_LISTED = 60, 200
_MEASURES = {
    "N3": "N3, 1-NN error",
    "C1": "C1, enemy neighbours",
    "N2": "N2, friend / enemy distance",
    "class_entropy": "class balance",
    "S3": "S3, 1-NN squared error",
}


def history_page(state: State, document: Document, name: str) -> str:
    """Return the page, which needs no network. Users' text is escaped by the template."""
    history, figures = state.history_table(), {}
    with own_style():
        for title, draw in _PLOTS.items():
            figure = Figure(figsize=(5.4, 3.2), layout="constrained")
            axes = figure.subplots()
            draw(axes, history)
            _finish(axes, history)
            figures[title] = inline_svg(draw.__name__, figure)
    return template("history.html").render(
        **document,
        name=name,
        figures=figures,
        entries=state.history[::-1][:_MOST_LISTED],
        most_listed=_MOST_LISTED,
    )


def _accuracy(axes: Axes, history: pd.DataFrame) -> None:
    if "rmse" in history:
        _line(axes, history["rmse"], KEPT)
        axes.set_ylabel("RMSE")
    else:
        _line(axes, history["accuracy"], KEPT)
        tested = history["cases"] - history["unlabelled"]
        interval = wilson_interval(history["accuracy"].to_numpy() / 100, tested.to_numpy())
        axes.fill_between(history.index, *interval, color=KEPT, alpha=0.15, linewidth=0)
        axes.plot(history.index, history["guessing"], "_--", color=DELETED, label="guessing")
        axes.set_ylabel("% right, with 95% interval")
    shifted = history.index[(history["shifts"] + history["falls"]).map(bool)]
    for at, batch in enumerate(shifted):
        label = None if at else "a shift or a fall"
        axes.axvline(batch, color=CHOSEN, linewidth=1, linestyle=":", label=label)
    if history["accuracy"].isna().all():
        axes.text(0.5, 0.5, "from the second batch on", ha="center", transform=axes.transAxes)


def _sizes(axes: Axes, history: pd.DataFrame) -> None:
    _line(axes, history["remembered"], DELETED, "remembered")
    _line(axes, history["kept"], KEPT, "kept")
    axes.set(ylabel="cases", ylim=(0, None))


def _turnover(axes: Axes, history: pd.DataFrame) -> None:
    axes.bar(history.index, history["added"], color=KEPT, label="added")
    axes.bar(history.index, -history["retired"], color=CHOSEN, label="retired")
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.set_ylabel("cases")


def _measures(axes: Axes, history: pd.DataFrame) -> None:
    present = [key for key in _MEASURES if key in history]
    for key, colour in zip(present, (KEPT, CHOSEN, "#6a4c93", "#56616b"), strict=False):
        _line(axes, history[key], colour, _MEASURES[key])
    axes.set_ylim(0, None)


def _line(axes: Axes, values: pd.Series, colour: str, label: str | None = None) -> None:
    marker = "o" if len(values) <= _MOST_MARKED else None
    axes.plot(values.index, values, color=colour, marker=marker, markersize=4, label=label)


def _finish(axes: Axes, history: pd.DataFrame) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel="batch", xlim=(history.index[0] - 0.6, history.index[-1] + 0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1), fontsize=9)


_PLOTS = {
    "Each batch, answered before it was learned": _accuracy,
    "Measures of the newest 500 cases": _measures,
    "Size": _sizes,
    "Changes to the kept cases": _turnover,
}
