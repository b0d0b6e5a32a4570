"""Turns the calls that tests make into workloads. docs/recording.md describes the method."""
