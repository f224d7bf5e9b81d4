"""Columns that make held-out evidence untrue: leaks, ids and groups that the user did not name."""

from cbr.checks.columns import GROUP, ID, LEAK, Finding, column_findings

__all__ = ["GROUP", "ID", "LEAK", "Finding", "column_findings"]
