"""The result of ``maintain`` as text."""

from collections.abc import Iterator

from metacbr.terminal import MOST_ROWS, Document, table, wrapped


def headline(result: Document) -> str:
    """Return the outcome in a sentence."""
    before, after = result["accuracy_before"], result["accuracy_after"]
    deleted = result["deleted_percent"]
    # Rounding must not turn a few cases into none.
    deleted = min(max(deleted, 0.1), 99.9) if 0 < deleted < 100 else deleted
    return (
        f"{result['editor']} kept {result['cases_after']:,} of {result['cases_before']:,} cases "
        f"({deleted:.1f}% deleted), and held-out {result['evidence']['measure']} "
        f"went from {before:.1f}% to {after:.1f}%."
    )


def result_lines(result: Document) -> Iterator[str]:
    """Yield the headline, and each section that has something to say."""
    yield from wrapped(headline(result))
    for section in (_evidence, _classes, _choice, _guards):
        if lines := list(section(result)):
            yield from ["", *lines]


def _evidence(result: Document) -> Iterator[str]:
    evidence = result["evidence"]
    rows = [
        {
            "when": when,
            "cases": f"{result[f'cases_{when}']:,}",
            "accuracy": evidence[when],
            "interval": "{:.1f} to {:.1f}".format(*evidence[f"{when}_interval"]),
            "error": evidence[f"error_{when}"],
        }
        for when in ("before", "after")
    ]
    columns = {"when: ": "", "cases": "s", f"accuracy:{evidence['measure']} %": ".1f"}
    columns["interval:95% interval"] = "s"
    if evidence["error_before"] is not None:
        columns["error:RMSE"] = ".4g"
    yield from wrapped(f"Measured on {evidence['cases']:,} cases: {evidence['method']}")
    yield from table(rows, columns)


def _classes(result: Document) -> Iterator[str]:
    if classes := result["evidence"]["classes"]:
        columns = {"label:class": "", "cases_before:cases": "d", "cases_after:kept": "d"}
        columns |= {"recall_before:recall before": ".1f", "recall_after:recall after": ".1f"}
        yield from table(classes, columns, MOST_ROWS)


def _choice(result: Document) -> Iterator[str]:
    if not (trials := result["trials"]):
        if advice := result["recommendation"]:
            similar = ", ".join(each["dataset"] for each in advice["similar"])
            yield from wrapped(f"Chosen without trials, from the similar case bases {similar}.")
        return
    has_budget = "loss_bound" in trials[0]
    rows = [row | {"mark": "<- chosen" if row["chosen"] else ""} for row in trials]
    columns = {"editor": "", "deleted:deleted %": ".1f"}
    columns |= {f"accuracy:{result['evidence']['measure']} %": ".1f", "loss": ".1f"}
    columns["loss_bound:cautious loss" if has_budget else "score"] = ".1f"
    yield "Trials (these made the choice, so they flatter it)"
    yield from table(rows, columns | {"mark: ": ""})
    if not has_budget and not max(rows, key=lambda row: row["score"])["chosen"]:
        yield "  A lead within the noise does not displace the editor that usually wins."


def _guards(result: Document) -> Iterator[str]:
    if result["guarded"]:
        yield "Kept only by a guard"
        yield from table(result["guarded"], {"id": "", "label": "", "guard": ""}, MOST_ROWS)
