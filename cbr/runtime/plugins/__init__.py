"""Plug-ins: registering them, knowing their code, and sending them to other processes."""

from cbr.runtime.plugins.digest import code_digest, our_digest
from cbr.runtime.plugins.registry import Registry
from cbr.runtime.plugins.sending import registered_code, with_plug_ins

__all__ = ["Registry", "code_digest", "our_digest", "registered_code", "with_plug_ins"]
