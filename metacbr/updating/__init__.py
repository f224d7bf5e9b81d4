"""``Maintainer`` and ``metacbr update``, which carry on what ``maintain`` began."""
