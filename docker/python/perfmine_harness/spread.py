"""Chooses a few of many cases."""

from __future__ import annotations

import random


def spread(count: int, wanted: int) -> list[int]:
    """Positions at even steps from the first to the last, nudged so as not to fall in step with a grid of cases."""
    if count <= wanted:
        return list(range(count))
    nudge = random.Random(count)
    inner = ((step + nudge.random()) * (count - 2) / (wanted - 2) for step in range(wanted - 2))
    return sorted({0, count - 1, *(1 + int(position) for position in inner)})
