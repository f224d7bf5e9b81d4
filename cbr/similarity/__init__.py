"""How cases are compared: the built-in metrics, and the user's own."""
