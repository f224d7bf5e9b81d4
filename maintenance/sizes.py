"""A size as users give it: a count of cases, or a share of them."""

import re

from cbr.errors import InputError

Size = int | str

# The shares of the cases at which an editor that offers many sizes is tried.
LADDER = (0.005, 0.01, 0.02, 0.035, 0.06, 0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 0.85)


def count_of(size: Size, total: int) -> int:
    """Return how many of ``total`` cases the size means: at least one, and at most all."""
    text = str(size).strip()
    if re.fullmatch(r"[0-9]+", text) and int(text) > 0:
        return min(int(text), total)
    if re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?%", text) and 0 < float(text[:-1]) <= 100:
        return max(1, int(total * float(text[:-1]) / 100 + 1e-9))
    raise InputError(
        f"keep must be a count of at least 1, such as 200, or a share up to 100%, such as '10%', "
        f"not {size!r}."
    )
