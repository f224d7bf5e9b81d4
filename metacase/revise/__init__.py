"""Revise: try the shortlist on the user's cases, choose, and measure the outcome."""
