"""The built-in editors. n is the number of cases, and a *pass* compares every pair once."""
