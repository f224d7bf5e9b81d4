"""Whether the case base is doing worse, in the words that open each run and its page."""

from maintenance.online.state import State
from metacbr.terminal import Document


def verdict_of(state: State) -> Document:
    """Return a ``headline``, the ``details`` behind it, and the ``classes`` that have fallen."""
    entry, monitor = state.history[-1], state.monitor
    has_classes, details = state.cases.solutions.has_classes, monitor.falls_in_words()
    is_no_use = False
    if entry.accuracy is not None and entry.guessing is not None:
        guess = "the largest class" if has_classes else "the mean"
        measure = "" if has_classes else "an R squared of "
        details.append(
            f"Batch {entry.batch} scored {measure}{entry.accuracy:.1f}%, and always guessing "
            f"{guess} would have scored {entry.guessing:.1f}%."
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
