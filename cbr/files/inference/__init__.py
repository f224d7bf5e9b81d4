"""What text cells mean: layout, numbers, columns and their roles."""
