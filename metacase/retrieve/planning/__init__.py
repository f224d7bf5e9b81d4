"""Planning workflows from what they are made of, after the e-LICO meta-miner.

Nguyen, Kalousis & Hilario 2012. ``search`` builds the valid workflows, ``experience`` says how the
known ones did on similar problems, ``patterns`` what they share, and ``forms`` turns that into a
score for any workflow. ``miner`` joins these. Only ``editors`` knows about maintenance.
"""

from metacase.retrieve.planning.editors import plan_maintenance

__all__ = ["plan_maintenance"]
