"""The critical-difference diagram (Demšar 2006). Heights are in lines of text, downwards."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from metacase.comparison.findings import Findings
from metacbr.comparing.wording import label_of, name_of_score
from metacbr.rendering.figures import CHOSEN, KEPT

_FONT = 9
_LINE_INCHES, _LETTER_INCHES, _TITLE_INCHES = 0.19, 0.075, 0.5
_BAR_SPACING = 0.5
_ABOVE_THE_AXIS = 3


def critical_difference_diagram(findings: Findings) -> Figure:
    """Draw the editors at their mean ranks. A bar joins those that the tests cannot tell apart."""
    ranks, levels = findings.ranks, _levels(findings)
    first_line = 1.2 + _BAR_SPACING * (max(levels, default=-1) + 1)
    depth = first_line + math.ceil(len(ranks) / 2)
    margin = _LETTER_INCHES * (max(map(len, map(label_of, ranks.index)), default=0) + 10)
    width = min(3 + 0.1 * len(ranks), 6) + 2 * margin
    height = _LINE_INCHES * (depth + _ABOVE_THE_AXIS) + _TITLE_INCHES
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((margin / width, 0, 1 - 2 * margin / width, 1 - _TITLE_INCHES / height))
    last = max(len(ranks), 2)
    axes.set(xlim=(1, last), ylim=(depth, -_ABOVE_THE_AXIS))
    score = name_of_score(findings.score, findings.task)
    axes.set_title(f"Mean rank by {score}\n{findings.verdict}", fontsize=_FONT)
    _draw_axis(axes, last)
    _draw_ruler(axes, findings.critical_difference, last)
    _draw_editors(axes, ranks, first_line, last)
    for group, level in zip(findings.groups, levels, strict=True):
        ends, overhang = ranks[group], 0.008 * (last - 1)
        span = ends.min() - overhang, ends.max() + overhang
        axes.hlines(0.7 + _BAR_SPACING * level, *span, color=CHOSEN, lw=3, clip_on=False, zorder=3)
    return figure


def _levels(findings: Findings) -> list[int]:
    """Return for each bar the highest level on which it clears the bars before it."""
    reached: dict[int, float] = {}
    levels, gap = [], 0.04 * len(findings.ranks)
    for group in findings.groups:
        start, end = findings.ranks[[group[0], group[-1]]]
        level = next((at for at, far in reached.items() if far + gap < start), len(reached))
        reached[level] = end
        levels.append(level)
    return levels


def _draw_axis(axes: Axes, last: int) -> None:
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.spines["top"].set_position(("data", 0))
    axes.xaxis.tick_top()
    rounds = MaxNLocator(12, integer=True, steps=[1, 2, 5, 10]).tick_values(1, last)
    axes.set_xticks([1, *(each for each in rounds if 1 < each <= last)])
    axes.set_xticks(range(1, last + 1), minor=True)
    axes.set_yticks([])
    axes.tick_params(labelsize=_FONT)


def _draw_ruler(axes: Axes, length: float, last: int) -> None:
    """Show the critical difference, unless there is none or it is longer than the axis."""
    if length <= last - 1:
        axes.plot([1, 1 + length], [-2.2, -2.2], "k|-", lw=1, clip_on=False)
        axes.annotate(
            "CD",
            (1, -2.2),
            (-5, 0),
            textcoords="offset points",
            ha="right",
            va="center",
            size=_FONT,
        )


def _draw_editors(axes: Axes, ranks: pd.Series, first_line: float, last: int) -> None:
    """Name the better half on the left and the worse on the right, so that no lines cross."""
    overhang = 0.04 * (last - 1)
    for place, (editor, rank) in enumerate(ranks.items()):
        is_left = place < len(ranks) / 2
        line = first_line + (place if is_left else len(ranks) - 1 - place)
        edge = 1 - overhang if is_left else last + overhang
        axes.plot([rank, rank, edge], [0, line, line], color=KEPT, lw=0.8, clip_on=False)
        text = f"{label_of(editor)}  {rank:.2f} " if is_left else f" {rank:.2f}  {label_of(editor)}"
        axes.text(edge, line, text, ha="right" if is_left else "left", va="center", size=_FONT)
