"""What our own editors share: the queries that judge a kept set, and the swaps that improve it."""
