"""How hard a case base is: one registry of measures, for every task.

Internal. The public names are those of ``metacbr``.
"""

from complexity import alignment, dimensions, linear, neighbours, network, overlap, regression
from complexity.alignment import describe_each
from complexity.description import describe, list_measures
from complexity.neighbours import complexity_profile
from complexity.registry import DEFAULTS, plug_in_measures, register_measure

# Importing these modules registers their measures.
_MODULES = (alignment, dimensions, linear, neighbours, network, overlap, regression)

__all__ = [
    "DEFAULTS",
    "complexity_profile",
    "describe",
    "describe_each",
    "list_measures",
    "plug_in_measures",
    "register_measure",
]
