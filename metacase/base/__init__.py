"""The meta-case base: what it holds, its file format, and where it is kept."""
