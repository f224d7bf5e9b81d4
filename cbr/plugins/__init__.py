"""What every registry of plug-ins shares: loading them, knowing their code, and sending them."""

from cbr.plugins.digest import code_digest
from cbr.plugins.loading import is_redefinition, load_entry_points
from cbr.plugins.sending import Registration, send_to_workers, with_plug_ins

__all__ = [
    "Registration",
    "code_digest",
    "is_redefinition",
    "load_entry_points",
    "send_to_workers",
    "with_plug_ins",
]
