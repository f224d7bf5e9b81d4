"""Cases: their attributes, their solutions, and the case base that holds both."""
