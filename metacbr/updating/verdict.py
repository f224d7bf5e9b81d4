"""Whether the case base is doing worse, in the words that open each run and its page."""

from maintenance.online.state import State
from metacbr.terminal import Document


def verdict_of(state: State) -> Document:
    """Return a ``headline``, the ``details`` behind it, and the ``classes`` that have fallen."""
    entry, monitor = state.history[-1], state.monitor
    details, is_no_use = monitor.falls_in_words(), False
    before = f"Before learning batch {entry.batch}, the case base"
    if entry.rmse is not None:
        details.append(f"{before} had an RMSE of {entry.rmse:.4g}.")
    if entry.accuracy is not None and entry.guessing is not None:
        if entry.rmse is None:
            details.append(
                f"{before} got {entry.accuracy:.1f}% of it right. Always guessing the largest "
                f"class would have got {entry.guessing:.1f}%."
            )
        else:
            details.append(
                f"Its R squared was {entry.accuracy:.1f}%. Always guessing the mean would have got "
                f"{entry.guessing:.1f}%."
            )
        # Where some errors cost more, a lower accuracy is what was asked for.
        is_no_use = entry.accuracy <= entry.guessing and state.settings.costs.are_equal
    if monitor.falls:
        headline = "The case base is doing worse."
    elif is_no_use:
        headline = "The case base did no better than guessing."
    elif monitor.is_comparing:
        headline = "The case base is doing no worse than before."
    else:
        headline = "It is too early to say whether the case base is doing worse."
    return {
        "headline": headline,
        "details": details,
        "is_worse": bool(monitor.falls),
        "classes": monitor.fallen_classes(),
    }
