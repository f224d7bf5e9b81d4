"""The result of ``maintain`` as text."""

from collections.abc import Iterator

from metacbr.terminal import MOST_ROWS, Document, table, wrapped

KEEP_THE_FULL_FILE = (
    "Keep the full file too: the kept cases alone are too few to maintain again. To add cases "
    "later, use `metacbr update`."
)
NEEDS_SAVING = (
    "The kept file alone does not give this figure. Write the reasoner with --save FILE (in "
    "Python, result.reasoner.save), and use it through `metacbr predict`."
)
_MOST_IDLE_NAMED = 30


def headline(result: Document) -> str:
    """Return the outcome in a sentence."""
    before, after = result["accuracy_before"], result["accuracy_after"]
    deleted = result["deleted_percent"]
    # Rounding must not turn a few cases into none.
    deleted = min(max(deleted, 0.1), 99.9) if 0 < deleted < 100 else deleted
    what = (
        f"{result['editor']} kept {result['cases_after']:,} of {result['cases_before']:,} cases "
        f"({deleted:.1f}% deleted)"
    )
    if result["options"]["tune"]:
        is_unedited = result["editor"] == "none"
        what = (
            f"Tuning kept all {result['cases_after']:,} cases" if is_unedited else f"Tuned {what}"
        )
    measure = result["evidence"]["measure"]
    return f"{what}, and held-out {measure} went from {before:.1f}% to {after:.1f}%."


def assumptions(result: Document) -> str:
    """Return, in a sentence or two, the use that the figure after is for."""
    from cbr.solutions import kind_of

    reasoner = result["reasoner"]
    if not reasoner["is_knn"]:
        return f"The figures are for {reasoner['description']}."
    combination = kind_of(result["options"]["task"]).combination
    vote = combination if reasoner["vote"] == "majority" else f"a vote by {reasoner['vote']}"
    voting = "k = 1" if reasoner["k"] == 1 else f"k = {reasoner['k']} and {vote}"
    rule = f"{voting}, under {reasoner['similarity']}"
    sentence = f"The figure is for {reasoner['description']}, with {rule}."
    if result["options"]["tune"]:
        own = f"{result['options']['metric']} and k = {result['options']['k']}"
        sentence += f" The figure before is under your own {own}."
    return sentence


def idle_attributes(result: Document) -> str | None:
    """Say which attributes a tuned similarity does without."""
    idle = [each["attribute"] for each in result["weights"] or [] if each["weight"] == 0]
    if not idle:
        return None
    others = len(idle) - _MOST_IDLE_NAMED
    more = f" and {others:,} more" if others > 0 else ""
    return (
        f"{len(idle):,} of {len(result['weights']):,} attributes can go, since they play no part: "
        f"{', '.join(idle[:_MOST_IDLE_NAMED])}{more}."
    )


def next_steps(result: Document) -> list[str]:
    """Return what the user may want to do next."""
    is_unsaved = result["reasoner"]["needs_saving"] and "save" not in result.get("written", {})
    has_deleted = result["cases_after"] < result["cases_before"]
    steps = [is_unsaved and NEEDS_SAVING, result["hint"], has_deleted and KEEP_THE_FULL_FILE]
    return [step for step in steps if step]


def span(interval: list[float | None]) -> str:
    """Return an interval of recall."""
    return " to ".join(f"{end:.0f}" for end in interval if end is not None)


def result_lines(result: Document) -> Iterator[str]:
    """Yield the headline, and each section that has something to say."""
    yield from wrapped(headline(result))
    for section in (_evidence, _classes, _conditions, _weights, _choice, _guards, _next):
        if lines := list(section(result)):
            yield from ["", *lines]


def figure_columns(figures: Document, measure: str) -> dict[str, str]:
    """Return the columns of a table of accuracies, for the figures that one of its rows has."""
    columns = {f"accuracy:{measure} %": ".1f", "interval:95% interval": "s"}
    optional = {
        "unweighted:plain accuracy %": ".1f",
        "error:RMSE": ".4g",
        "median_error:median error": ".4g",
    }
    given = (key for key in optional if figures.get(key.partition(":")[0]) is not None)
    return columns | {key: optional[key] for key in given}


def _evidence(result: Document) -> Iterator[str]:
    evidence = result["evidence"]
    rows = [
        {
            "when": when,
            "cases": f"{result[f'cases_{when}']:,}",
            "accuracy": evidence[when],
            "interval": "{:.1f} to {:.1f}".format(*evidence[f"{when}_interval"]),
            **{
                name: evidence[f"{name}_{when}"] for name in ("unweighted", "error", "median_error")
            },
        }
        for when in ("before", "after")
    ]
    yield from wrapped(f"Measured on {evidence['cases']:,} cases: {evidence['method']}")
    yield from table(
        rows, {"when: ": "", "cases": "s"} | figure_columns(rows[0], evidence["measure"])
    )


def _classes(result: Document) -> Iterator[str]:
    rows = [
        row | {when: span(row[f"recall_{when}_interval"]) for when in ("before", "after")}
        for row in result["evidence"]["classes"]
    ]
    if len(rows) > MOST_ROWS:  # The smallest class is the likeliest to suffer.
        rows.insert(MOST_ROWS - 1, rows.pop())
    columns = {"label:class": "", "cases_before:cases": "d", "cases_after:kept": "d"}
    columns |= {"recall_before:recall before": ".1f", "before:95% interval": "s"}
    columns |= {"recall_after:recall after": ".1f", "after:95% interval": "s"}
    yield from table(rows, columns, MOST_ROWS) if rows else []


def _conditions(result: Document) -> Iterator[str]:
    if not (rows := result["evidence"]["conditions"]):
        yield from wrapped(assumptions(result))
        return
    yield from wrapped(f"{assumptions(result)} Used otherwise, the kept cases score:")
    yield from table(rows, {name: "" if name == "scaling" else ".1f" for name in rows[0]})


def _weights(result: Document) -> Iterator[str]:
    used = [each for each in result["weights"] or [] if each["weight"] > 0]
    rows = [each | {"share": 100 * each["weight"]} for each in used]
    yield from (
        table(rows, {"attribute": "", "share:weight %": ".1f"}, 2 * MOST_ROWS) if rows else []
    )
    yield from wrapped(idle_attributes(result) or "")


def _choice(result: Document) -> Iterator[str]:
    if not (trials := result["trials"]):
        if advice := result["recommendation"]:
            similar = ", ".join(each["dataset"] for each in advice["similar"])
            yield from wrapped(f"Chosen without trials, from the similar case bases {similar}.")
        return
    has_budget, is_tuned = "loss_bound" in trials[0], "expected" in trials[0]
    rows = [row | {"mark": "<- chosen" if row["chosen"] else ""} for row in trials]
    if len(rows) > MOST_ROWS:
        rows.sort(key=lambda row: (not row["chosen"], -(row["score"] or 0)))
    columns = {"editor": "", "deleted:deleted %": ".1f"}
    columns[f"accuracy:{result['evidence']['measure']} %"] = ".1f"
    if is_tuned:
        columns["expected"] = ".1f"
    else:
        columns |= {"loss": ".1f", "loss_bound:cautious loss" if has_budget else "score": ".1f"}
    yield "Trials (these made the choice, so they flatter it)"
    yield from table(rows, columns | {"mark: ": ""}, MOST_ROWS)
    if is_tuned:
        yield "  What is expected weighs each trial against the outcomes on similar case bases."
    elif not has_budget and not max(rows, key=lambda row: row["score"])["chosen"]:
        yield "  A lead within the noise does not displace the editor that usually wins."


def _guards(result: Document) -> Iterator[str]:
    if result["guarded"]:
        yield "Kept only by a guard"
        yield from table(result["guarded"], {"id": "", "label": "", "guard": ""}, MOST_ROWS)


def _next(result: Document) -> Iterator[str]:
    for step in next_steps(result):
        yield from wrapped(step)
