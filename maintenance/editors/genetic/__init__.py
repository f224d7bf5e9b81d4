"""Editors that breed masks of the cases: CHC and SSMA, and the fitness that they share."""
