"""What every registry of plug-ins shares: loading them, knowing their code, and sending them.

A registry loads its entry points with ``load_entry_points``, lets a name be taken again only if
``is_redefinition``, and tells ``send_to_workers`` how to list its ``Registration``s.
"""

from cbr.runtime.plugins.digest import code_digest, our_digest
from cbr.runtime.plugins.loading import is_redefinition, load_entry_points
from cbr.runtime.plugins.sending import (
    Registration,
    registered_code,
    send_to_workers,
    with_plug_ins,
)

__all__ = [
    "Registration",
    "code_digest",
    "is_redefinition",
    "load_entry_points",
    "our_digest",
    "registered_code",
    "send_to_workers",
    "with_plug_ins",
]
