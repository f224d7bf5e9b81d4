"""Improving a kept set by swapping its members for other cases."""
