"""Holding cases out, and scoring the answers that they get."""
