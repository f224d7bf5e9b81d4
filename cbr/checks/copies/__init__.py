"""Cases that are one record stored again, exactly or nearly.

Each function numbers the cases so that those of a group share a number: the group's lowest
position. The groups depend neither on the order of the rows nor on the labels.
"""

from cbr.checks.copies.exact import copies
from cbr.checks.copies.identity import identical
from cbr.checks.copies.near import check_within, near_copies, near_duplicates
from cbr.checks.copies.radius import default_within

__all__ = [
    "check_within",
    "copies",
    "default_within",
    "identical",
    "near_copies",
    "near_duplicates",
]
