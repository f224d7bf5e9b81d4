"""What cells of text or of Python values mean: numbers, dates, categories and vectors."""
