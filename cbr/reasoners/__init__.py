"""What answers queries from kept cases."""
