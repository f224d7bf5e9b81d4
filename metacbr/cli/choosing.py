"""The options that ``maintain``, ``recommend`` and ``evaluate`` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

Add = Callable[..., object]


def add_goal(parser: ArgumentParser) -> Add:
    """Add the options for what to seek, and return the way to add more to their group."""
    add = parser.add_argument_group("what to seek (default: as small as does no harm)").add_argument
    add(
        "--max-loss",
        type=float,
        metavar="POINTS",
        help="the accuracy that may be lost (default: 1)",
    )
    add("--aggressive", action="store_true", help="trade accuracy and small classes for size")
    add("--tune", action="store_true", help="choose the similarity, k and vote too")
    add("--balanced", action="store_true", help="judge by the mean recall of the classes")
    return add


def add_class_weights(add: Add) -> None:
    """Add the option that makes some errors dearer."""
    about = "an error on this class costs W times as much; repeatable"
    add("--class-weight", action="append", default=[], metavar="LABEL=W", help=about)


def add_rule(parser: ArgumentParser, k: int | None = 3) -> Add:
    """Add the options for how neighbours vote."""
    add = parser.add_argument_group("how the kept cases will be used").add_argument
    add("-k", "--k", type=int, default=k, help="how many neighbours vote (default: 3)")
    votes = ["majority", "similarity", "distance"]
    add(
        "--vote", choices=votes, default=votes[0], help="what weighs a neighbour (default: nothing)"
    )
    return add


def add_reasoner(parser: ArgumentParser) -> None:
    """Add the options for how the kept cases will be used."""
    about = "plain (default): any k-NN with the kept file; saved: ours, which needs fewer cases"
    add_rule(parser, None)("--reasoner", choices=["plain", "saved"], help=about)


def add_threshold(parser: ArgumentParser, can_choose: bool = True) -> None:
    """Add the options for when a query gets no answer."""
    add = parser.add_argument_group("when a query gets no answer (default: never)").add_argument
    about = "the least similarity of the nearest case; under cosine, the cosine"
    if can_choose:
        add("--threshold", type=_number_or_word, metavar="X|auto", help=f"{about}. auto chooses it")
        add("--max-error", type=float, metavar="P", help="choose it so that at most P%% are wrong")
    else:
        add("--threshold", type=float, metavar="X", help=about)
    add("--out-of-scope", metavar="LABEL", help="the label of examples that should get none")


def threshold_of(options: Namespace) -> dict[str, Any]:
    """Return those options as arguments of ``maintain``."""
    return {name: getattr(options, name) for name in ("threshold", "out_of_scope", "max_error")}


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def add_candidates(parser: ArgumentParser) -> Add:
    """Add the options for what is chosen from, and how."""
    add = parser.add_argument_group("how the editor is chosen").add_argument
    repeated: dict[str, Any] = {"action": "append"}
    add("--editor", **repeated, metavar="NAME", help="once: use it; repeated: choose from them")
    add("--meta", **repeated, metavar="META", help="a meta-case base, or 'shipped'; repeatable")
    add("--selector", choices=["outcomes", "talk"], default="outcomes", help="talk: Bridge's vote")
    add("--plan", action="store_true", help="let the planner compose workflows")
    return add


def arguments_of(options: Namespace) -> dict[str, Any]:
    """Return these options as arguments of ``maintain`` and ``recommend``."""
    names = ("max_loss", "tune", "balanced", "k", "vote", "reasoner", "meta", "selector", "plan")
    renamed = {"editors": options.editor, "random_state": options.seed}
    return {name: getattr(options, name) for name in (*names, "aggressive")} | renamed
