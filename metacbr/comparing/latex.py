"""A comparison's tables as LaTeX that needs no package. Names stay text."""

import math
from collections.abc import Iterable, Sequence

from metacase.comparison.findings import Findings
from metacase.comparison.statistics import ALPHA

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        # At the start of a row, the line break before it would take these as its own.
        "[": "{[}",
        "*": "{*}",
    }
)
_LEAST_P = 0.001


def scores_table(findings: Findings) -> str:
    """Return the scores by data set, with the best of each in bold."""
    scores, summary = findings.scores, findings.summary.reindex(findings.scores.columns)
    body = [
        [_text(name), *(_number(value, bold=value == row.max()) for value in row)]
        for name, row in scores.iterrows()
    ]
    foot = [
        ["Mean", *map(_number, summary[findings.score])],
        ["Mean rank", *map(_number, summary["rank"])],
    ]
    head = ["Data set", *map(_text, scores.columns)]
    return _tabular(findings, "l" + "r" * len(scores.columns), [[head], body, foot])


def summary_table(findings: Findings) -> str:
    """Return each editor's mean rank and figures."""
    table = findings.summary.drop(columns=["seconds", "pareto"])
    head = ["Editor", *(name.replace("_", " ").capitalize() for name in table.columns)]
    body = [[_text(name), *map(_number, row)] for name, row in table.iterrows()]
    return _tabular(findings, "l" + "r" * len(table.columns), [[head], body])


def pairs_table(findings: Findings) -> str:
    """Return the post-hoc tests, with each significant p in bold."""
    head = ["Better", "Worse", "Wins", "Ties", "Losses", "Difference"]
    head += ["Wilcoxon--Holm $p$", "Nemenyi $p$"]
    body = [
        [
            *(_text(row[name]) for name in ("better", "worse", "wins", "ties", "losses")),
            _number(row["difference"]),
            *(_p(row[name]) for name in ("holm_p", "nemenyi_p")),
        ]
        for _, row in findings.pairs.iterrows()
    ]
    return _tabular(findings, "llrrrrrr", [[head], body])


def _tabular(findings: Findings, columns: str, parts: Iterable[Sequence[Sequence[str]]]) -> str:
    lines = [f"% Score: {findings.score}. {findings.verdict}."]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline"]
    for rows in parts:
        lines += [*(" & ".join(row) + r" \\" for row in rows), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _text(name: object) -> str:
    printable = "".join(each if each.isprintable() else " " for each in str(name))
    # Twice, since three hyphens hold two pairs. A pair would be set as a dash.
    return printable.translate(_ESCAPES).replace("--", "-{}-").replace("--", "-{}-")


def _number(value: float, *, bold: bool = False) -> str:
    text = "--" if math.isnan(value) else f"{value:.2f}".replace("-", "$-$")
    return _bold(text) if bold else text


def _p(p: float) -> str:
    if math.isnan(p):
        return "--"
    text = rf"\textless{{}}{_LEAST_P}" if p < _LEAST_P else f"{p:.3f}"
    return _bold(text) if p < ALPHA else text


def _bold(text: str) -> str:
    return rf"\textbf{{{text}}}"
