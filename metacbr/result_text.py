"""The result of ``maintain`` as text."""

from collections.abc import Iterator

from cbr.errors import listed
from metacbr.terminal import MOST_ROWS, Document, table, wrapped

KEEP_THE_FULL_FILE = "Keep the full file too."
_TO_UPDATE = " To add cases later, give --state for `metacbr update`."
_SAFER = "To keep more cases and take less risk, give --max-loss 0."
NEEDS_SAVING = (
    "The kept file alone does not give this figure. Write the reasoner with --save FILE (in "
    "Python, result.reasoner.save), and use it through `metacbr predict`."
)
ROUTING_COLUMNS = {
    "threshold": ".4g",
    "answered:good queries answered %": ".1f",
    "right:answers right %": ".1f",
    "turned_away:strays turned away %": ".1f",
}
_MATCH_SCORES = {
    "nearest": "the similarity of the nearest case",
    "best three": "the mean similarity of the answer's best three cases",
    "lead": "the lead of the answer's best three cases over the runner-up",
}
_IN_WORDS = {"AUC": "the score for ranking cases by their votes"}
_MOST_IDLE_NAMED, _MOST_FALLS_NAMED, _FEW_CLASSES = 30, 3, 4


def headline(result: Document) -> str:
    """Return the outcome in a sentence."""
    before, after = result["accuracy_before"], result["accuracy_after"]
    deleted = result["deleted_percent"]
    # Rounding must not turn a few cases into none.
    deleted = min(max(deleted, 0.1), 99.9) if 0 < deleted < 100 else deleted
    measure, is_tuned = result["evidence"]["measure"], result["options"]["tune"]
    if result["editor"] == "none" and not is_tuned:
        return f"All {result['cases_after']:,} cases were kept. Held-out {measure} is {after:.1f}%."
    what = "Tuning kept" if is_tuned else "Kept"
    if result["editor"] == "none":
        what += f" all {result['cases_after']:,} cases"
    else:
        what += f" {result['cases_after']:,} of {result['cases_before']:,} cases"
        what += f" ({deleted:.1f}% deleted)"
    return f"{what}, and held-out {measure} went from {before:.1f}% to {after:.1f}%."


def verdict(result: Document) -> str:
    """Say whether anything got worse, and what guessing would score."""
    evidence = result["evidence"]
    falls = listed(
        (
            f"{_IN_WORDS.get(each['figure'], each['figure'])} fell "
            f"from {each['before']:.1f} to {each['after']:.1f}"
            for each in evidence["worse"]
        ),
        _MOST_FALLS_NAMED,
    )
    is_silent = evidence["routing"] and evidence["routing"]["threshold"] is None
    if is_silent and result["cases_after"] < result["cases_before"]:
        sentence = "No threshold met your limit, so nothing shows what the edit costs."
    elif any(each["clearly"] for each in evidence["worse"]):
        sentence = f"Worse than before: {falls}."
    elif falls:
        sentence = f"Perhaps worse, though chance could explain it: {falls}."
    elif not evidence["sufficient"]:
        sentence = "There are too few cases to tell whether anything got worse."
    elif result["cases_after"] == result["cases_before"] and evidence["loss"] == 0:
        sentence = "Nothing got worse."
    else:
        others = ", and no class fell far" if evidence["classes"] else ""
        limit = f"{result['max_loss']:g} point{'' if result['max_loss'] == 1 else 's'}"
        sentence = f"Nothing got worse beyond the limits: at most {limit} was lost{others}."
    if evidence["guess"] is None:
        return sentence
    return f"{sentence} Always guessing the largest class scores {evidence['guess']:.1f}%."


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
        own = f"{result['options']['metric']} and k = {reasoner['own_k']}"
        sentence += f" The figure before is under your own {own}."
    return sentence


def threshold_to_set(result: Document) -> str:
    """Say when the result answers a query, and what stood for the queries that it should not."""
    routing, options = result["evidence"]["routing"], result["options"]
    if routing["threshold"] is None:
        return "No query is answered."
    score = _MATCH_SCORES[result["reasoner"]["match"]]
    sentences = [f"A query is answered if {score} is at least {routing['threshold']:g}"]
    if options["out_of_scope"] is not None:
        sentences[0] += f", unless the answer is '{options['out_of_scope']}'"
    if options["max_error"] is not None:
        sentences.append(
            f"At 95% confidence, at most {options['max_error']:g}% of the answers are then wrong, "
            "for queries like the held-out ones"
        )
    if routing["has_stand_ins"]:
        sentences.append("Whole classes, held out in turn, stood in for strays")
    if options["test"] is None and not isinstance(options["threshold"], int | float):
        sentences.append("Real queries often lie further off: to check, give some with --test")
    return ". ".join(sentences) + "."


def idle_attributes(result: Document) -> str | None:
    """Say which attributes a tuned similarity does without."""
    idle = [each["attribute"] for each in result["weights"] or [] if each["weight"] == 0]
    if not idle:
        return None
    return (
        f"{len(idle):,} of {len(result['weights']):,} attributes can go, since they play no part: "
        f"{listed(idle, _MOST_IDLE_NAMED)}."
    )


def next_steps(result: Document) -> list[str]:
    """Return what the user may want to do next."""
    from cbr.solutions import SCALAR_TASKS

    is_unsaved = result["reasoner"]["needs_saving"] and "save" not in result.get("written", {})
    has_deleted = result["cases_after"] < result["cases_before"]
    is_at_risk = has_deleted and "state" not in result.get("written", {})
    can_update = result["options"]["task"] in SCALAR_TASKS
    keeping = KEEP_THE_FULL_FILE + (_TO_UPDATE if can_update else "")
    own_choices = (result["options"][each] for each in ("editors", "keep", "aggressive", "plan"))
    can_be_safer = result["evidence"]["worse"] and result["max_loss"] > 0 and not any(own_choices)
    steps = [
        is_unsaved and NEEDS_SAVING,
        has_deleted and can_be_safer and _SAFER,
        result["hint"],
        is_at_risk and keeping,
    ]
    return [step for step in steps if step]


def span(interval: list[float | None]) -> str:
    """Return an interval of recall."""
    return " to ".join(f"{end:.0f}" for end in interval if end is not None)


def result_lines(result: Document, verbose: bool = False) -> Iterator[str]:
    """Yield the outcome, and each section that has something to say."""
    yield from wrapped(headline(result))
    yield from wrapped(verdict(result))
    sections = [_evidence(result, verbose), _routing(result)]
    sections += [_conditions(result), _choice(result), _guards(result)] if verbose else []
    for section in (*sections, _curve(result), _weights(result), _next(result, verbose)):
        if lines := list(section):
            yield from ["", *lines]


def figure_columns(figures: Document, measure: str) -> dict[str, str]:
    """Return the columns of a table of accuracies, for the figures that one of its rows has."""
    columns = {f"accuracy:{measure} %": ".1f", "interval:95% interval": "s"}
    optional = {
        "unweighted:plain accuracy %": ".1f",
        "balanced:balanced accuracy %": ".1f",
        "auc:AUC": ".1f",
        "error:RMSE": ".4g",
        "median_error:median error": ".4g",
    }
    given = (key for key in optional if figures.get(key.partition(":")[0]) is not None)
    return columns | {key: optional[key] for key in given}


def _evidence(result: Document, verbose: bool) -> Iterator[str]:
    """The classes' table is enough, unless the headline's measure hides the plain accuracy."""
    evidence = result["evidence"]
    is_brief = not verbose and evidence["classes"] and evidence["unweighted_after"] is None
    sentences = [f"Measured on {evidence['cases']:,} cases: {evidence['method']}."]
    if is_brief:
        interval = "{:.1f} to {:.1f}".format(*evidence["after_interval"])
        sentences.append(f"The 95% interval of the {evidence['measure']} is now {interval}.")
    if result["editor"] != "none":
        sentences.append(f"The editor was {result['editor']}.")
    yield from wrapped(" ".join(sentences))
    if not is_brief:
        yield from _figures(result)
        yield from [""] if evidence["classes"] else []
    yield from _classes(result, MOST_ROWS if verbose else _FEW_CLASSES)


def _figures(result: Document) -> Iterator[str]:
    evidence, others = result["evidence"], ["unweighted", "auc", "error", "median_error"]
    if evidence["measure"] != "balanced accuracy":
        others.append("balanced")
    rows = [
        {
            "when": when,
            "cases": f"{result[f'cases_{when}']:,}",
            "accuracy": evidence[when],
            "interval": "{:.1f} to {:.1f}".format(*evidence[f"{when}_interval"]),
            **{name: evidence[f"{name}_{when}"] for name in others},
        }
        for when in ("before", "after")
    ]
    yield from table(
        rows, {"when: ": "", "cases": "s"} | figure_columns(rows[0], evidence["measure"])
    )


def _routing(result: Document) -> Iterator[str]:
    if routing := result["evidence"]["routing"]:
        yield from wrapped(threshold_to_set(result))
        yield from table(routing["figures"], {"when: ": "", **ROUTING_COLUMNS})


def _classes(result: Document, most: int) -> Iterator[str]:
    rows = [
        row | {when: span(row[f"recall_{when}_interval"]) for when in ("before", "after")}
        for row in result["evidence"]["classes"]
    ]
    if len(rows) > most:  # The smallest class is the likeliest to suffer.
        rows.insert(most - 1, rows.pop())
    columns = {"label:class": "", "cases_before:cases": "d", "cases_after:kept": "d"}
    columns |= {"recall_before:recall before": ".1f", "before:95% interval": "s"}
    columns |= {"recall_after:recall after": ".1f", "after:95% interval": "s"}
    yield from table(rows, columns, most) if rows else []


def _conditions(result: Document) -> Iterator[str]:
    if not (rows := result["evidence"]["conditions"]):
        yield from wrapped(assumptions(result))
        return
    yield from wrapped(f"{assumptions(result)} Used otherwise, the kept cases score:")
    yield from table(rows, {name: "" if name == "scaling" else ".1f" for name in rows[0]})


def _curve(result: Document) -> Iterator[str]:
    if rows := result.get("curve"):
        yield "What fewer cases would give. To pick a size, give --keep; or a distance, --within."
        accuracy = f"accuracy:{result['evidence']['measure']} %"
        yield from table(rows, {"kept": ",d", "deleted:deleted %": ".1f", accuracy: ".1f"})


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
    rows = [row | {"mark": "<- chosen" if row["chosen"] else ""} for row in trials]
    if len(rows) > MOST_ROWS:
        rows.sort(key=lambda row: (not row["chosen"], -(row["score"] or 0)))
    yield "Trials (these made the choice, so they are optimistic)"
    columns = {f"{key}:{title}": ".1f" for key, title in trial_columns(result).items()}
    yield from table(rows, {"editor": "", **columns, "mark: ": ""}, MOST_ROWS)
    yield from wrapped(how_chosen(result))


def trial_columns(result: Document) -> dict[str, str]:
    """Return the title of each figure that the trials have."""
    titles = {"deleted": "deleted %", "accuracy": f"{result['evidence']['measure']} %"}
    titles |= {"expected": "expected %", "loss": "loss", "loss_bound": "cautious loss"}
    titles |= {"score": "score"}
    return {key: title for key, title in titles.items() if key in result["trials"][0]}


def how_chosen(result: Document) -> str:
    """Say how the trials made the choice."""
    sentences, trials = [f"The choice is {result['objective']}."], result["trials"]
    if "loss_bound" in trials[0]:
        sentences.append(
            "A cautious loss is the least --max-loss that the trial would pass, by every limit."
        )
    if "expected" in trials[0]:
        sentences.append("What is expected weighs each trial against similar case bases.")
    elif "loss_bound" not in trials[0] and not max(trials, key=lambda row: row["score"])["chosen"]:
        sentences.append("A lead within the noise does not displace the editor that usually wins.")
    return " ".join(sentences)


def _guards(result: Document) -> Iterator[str]:
    if result["guarded"]:
        yield "Kept only by a guard"
        yield from table(result["guarded"], {"id": "", "label": "", "guard": ""}, MOST_ROWS)


def _next(result: Document, verbose: bool) -> Iterator[str]:
    if not verbose:
        yield from wrapped(assumptions(result))
    for step in next_steps(result):
        yield from wrapped(step)
