"""Comparing editors over many data sets, as a paper would (Demšar 2006)."""
