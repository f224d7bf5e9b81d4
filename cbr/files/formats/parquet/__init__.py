"""Parquet, read and written a batch at a time, so that only the vectors are held whole."""
