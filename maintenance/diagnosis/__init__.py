"""What is wrong with a case, and why it was deleted."""
