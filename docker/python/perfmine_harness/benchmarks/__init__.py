"""Turns a repository's ASV and pytest-benchmark suites into workloads."""
