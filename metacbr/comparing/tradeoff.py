"""The plot of deletion against accuracy, with its Pareto front."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from cbr.arrays import Floats
from metacase.comparison.findings import Findings
from metacbr.comparing.wording import label_of, name_of_score
from metacbr.rendering.figures import CHOSEN, KEPT

_FONT = 8
_DOT = 4  # The room that a marker needs around its centre, in points.
_REACHES = (5, 14, 24, 36, 50, 70)  # How far from its marker a label may stand.
_DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1), (0.7, 0.7), (-0.7, -0.7), (-0.7, 0.7), (0.7, -0.7)]
_STEPS_ON_A_LINE = 40


def tradeoff_plot(findings: Findings) -> Figure:
    """Draw each editor's mean deletion and accuracy, and join those that none beats at both."""
    table = findings.summary.sort_values(["pareto", "deleted"], ascending=False)
    front, others = table[table["pareto"]], table[~table["pareto"]]
    width = float(np.clip(5 + 0.15 * len(table), 6, 11))
    figure = Figure(figsize=(width, 0.66 * width), layout="constrained")
    axes = figure.subplots()
    axes.plot(
        front["deleted"], front["accuracy"], "o-", color=CHOSEN, lw=1, ms=5, label="Pareto front"
    )
    if len(others):
        axes.plot(others["deleted"], others["accuracy"], "o", color=KEPT, ms=4, label="others")
    accuracy = name_of_score("accuracy", findings.task)
    axes.set(xlabel="deleted (%)", ylabel=f"held-out {accuracy} (%)")
    axes.margins(0.1)
    axes.set_xticks([each for each in axes.get_xticks() if _is_shown(axes, each)])
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # The labels are placed for this layout.
    _name_points(axes, table[["deleted", "accuracy"]], front[["deleted", "accuracy"]])
    return figure


def _is_shown(axes: Axes, deleted: float) -> bool:
    low, high = axes.get_xlim()
    return max(low, 0) <= deleted <= min(high, 100)


def _name_points(axes: Axes, points: pd.DataFrame, front: pd.DataFrame) -> None:
    """Put each name at the nearest place that is clear of markers, lines and earlier names."""
    scale = axes.figure.dpi / 72
    centres = axes.transData.transform(points.to_numpy())
    corners = axes.transData.transform(front.to_numpy())
    lines = np.linspace(corners[:-1], corners[1:], _STEPS_ON_A_LINE).reshape(-1, 2)
    taken = [Bbox([centre, centre]).padded(_DOT * scale) for centre in centres]
    for name, point, centre in zip(points.index, points.to_numpy(), centres, strict=True):
        label = axes.annotate(
            label_of(name),
            tuple(point),
            (0, 0),
            textcoords="offset points",
            size=_FONT,
            ha="center",
            va="center",
        )
        size = np.array(label.get_window_extent().size) + 2 * scale
        places = [
            (reach, Bbox.from_bounds(*(middle - size / 2), *size))
            for reach in _REACHES
            for way in np.array(_DIRECTIONS)
            for middle in [centre + way * (reach + 1) * scale + np.sign(way) * size / 2]
        ]
        reach, box = min(places, key=lambda place: _clutter(axes, place[1], taken, lines))
        label.xyann = tuple((box.p0 + size / 2 - centre) / scale)
        taken.append(box)
        if reach > _REACHES[0]:
            leader = np.linspace(centre, np.clip(centre, box.p0, box.p1), _STEPS_ON_A_LINE)
            ends = axes.transData.inverted().transform(leader[[0, -1]])
            axes.plot(*ends.T, color="grey", lw=0.5, zorder=1, scalex=False, scaley=False)
            lines = np.vstack([lines, leader])


def _clutter(axes: Axes, box: Bbox, taken: list[Bbox], lines: Floats) -> tuple[bool, int, bool]:
    """Return what is wrong with a place for a label, the worst first."""
    is_outside = axes.bbox.count_contains(box.corners()) < len(box.corners())
    return is_outside, box.count_overlaps(taken), box.count_contains(lines) > 0
