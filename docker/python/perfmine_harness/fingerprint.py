"""Reduces a snapshot to what src/bench/outputs.ts needs to compare two of them."""

from __future__ import annotations

import hashlib
import itertools
import math
import sys
from typing import Any

from .snapshot import Box, Snapshot

MAX_NUMBERS = 20_000
PREVIEW_CHARACTERS = 200
# Below this, two different integers are never within the tolerance, so they can be compared as floats are.
SMALL_INTEGER = 10_000
EXACT = frozenset((type(None), bool, int, str, bytes))
SEQUENCES = frozenset((list, tuple))


def fingerprint(frozen: Snapshot) -> dict[str, Any]:
    """`exact` hashes the whole value. Where it has floats, `shape` hashes all but its `numbers`."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    normalizer = _Normalizer()
    value = normalizer.normal(frozen.load())
    text = repr(value)
    result = {"exact": _digest(text), "preview": text[:PREVIEW_CHARACTERS], "shape": None, "numbers": []}
    if normalizer.saw_float:
        numbers: list[float] = []
        result.update(shape=_digest(repr(_without_numbers(value, numbers))), numbers=_condensed(numbers))
    return result


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()


class _Normalizer:
    """Turns data into nested lists and tuples, in which the order of a dict or a set no longer shows."""

    def __init__(self) -> None:
        self.saw_float = False
        self._open: set[int] = set()
        self._boxes: dict[int, Any] = {}

    def normal(self, value: Any) -> Any:
        kind = type(value)
        if kind in EXACT:
            return value
        if kind is float:
            self.saw_float = True
            return int(value) if value.is_integer() and abs(value) < 2**53 else value
        if id(value) in self._boxes:
            return self._boxes[id(value)]
        if id(value) in self._open:
            return "<cycle>"
        self._open.add(id(value))
        result = self._container(value)
        self._open.discard(id(value))
        if kind is Box:
            # Objects that refer to each other would otherwise be walked once for every path to them.
            self._boxes[id(value)] = result
        return result

    def _container(self, value: Any) -> Any:
        kind = type(value)
        if kind is Box:
            return self.normal(value.value)
        if kind is dict:
            pairs = zip(self._items(list(value)), self._items(list(value.values())))
            return ["<dict>", *sorted(pairs, key=lambda pair: repr(pair[0]))]
        if kind in SEQUENCES:
            return kind(self._items(value))
        return ["<set>", *sorted(self._items(list(value)), key=repr)]

    def _items(self, items: Any) -> Any:
        return items if _is_normal(items) else [self.normal(item) for item in items]


def _is_normal(items: Any) -> bool:
    """Recognizes the usual large outputs, such as lists of tuples of integers, without a Python-level loop."""
    for _ in range(4):
        kinds = set(map(type, items))
        if kinds <= EXACT:
            return True
        if not kinds <= SEQUENCES:
            return False
        items = list(itertools.chain.from_iterable(items))
    return False


def _without_numbers(value: Any, numbers: list[float]) -> Any:
    kind = type(value)
    if kind in SEQUENCES:
        return kind([_without_numbers(item, numbers) for item in value])
    if (kind is float and math.isfinite(value)) or (kind is int and abs(value) < SMALL_INTEGER):
        numbers.append(value)
        return ...
    return value


def _condensed(numbers: list[float]) -> list[float]:
    """Past the limit, neighbours are averaged, with weights that keep their order and signs in view."""
    width = -(-len(numbers) // MAX_NUMBERS)
    if width <= 1:
        return numbers
    weights = [(1 + position / width) / (2 * width) for position in range(width)]
    return [sum(map(float.__mul__, weights, numbers[at : at + width])) for at in range(0, len(numbers), width)]
