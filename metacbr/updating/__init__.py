"""``metacbr update``: a maintainer whose batches, state and kept cases are files."""
