"""Whole programs: their workloads, in any compiled language, and builds from a recipe's commands."""
