"""Plug-ins: registering them, knowing their code, and sending them to other processes."""

from cbr.runtime.plugins.digest import code_digest, our_digest
from cbr.runtime.plugins.registry import Registry
from cbr.runtime.plugins.sending import WithPlugIns

__all__ = ["Registry", "WithPlugIns", "code_digest", "our_digest"]
