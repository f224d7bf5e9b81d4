"""Retain: build, store and add to meta-case bases."""
