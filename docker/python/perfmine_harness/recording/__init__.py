"""Turns the calls that tests make into workloads.

The tests run with their calls recorded, and each call that reaches changed code is sliced into a short program. Its
literals become expressions over a seed and a size, and a search keeps the drafts on which the expert gains most.
"""
