"""``faithful``: delete the cases whose loss changes the votes least."""
