"""The experiments and benchmarks that the scripts run."""
