"""Shows a solver where two samples' outputs differ. src/outputs/graph.ts gives their form.

Scoring's own comparison needs Node. This finds the plain differences, and passes over those that need judgement.
"""

from __future__ import annotations

import base64
import json
import math
import re
import struct
import zlib
from typing import Any, Iterator

# By precision: how a float is packed, and the tolerances of src/outputs/floats.ts.
FLOATS = {16: ("f", 1e-2, 2e-3), 32: ("f", 3.5e-4, 1e-5), 64: ("d", 1e-6, 1e-12)}
FLOAT_IN_TEXT = re.compile(r"(?<![\w.])(-?\d+\.\d+(?:e[-+]?\d+)?)(?![\w.])")
ROUNDED_DIGITS = 7
# Kinds that may stand for one another.
FAMILIES = {"record": "object", "ordered": "dict"}
ABSENT = object()
SHOWN_CHARACTERS = 60


def find_differences(expected: dict[str, Any], actual: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each is a place, and what is there."""
    for name, left in expected.items():
        right = actual.get(name, {"exact": None, "preview": "nothing"})
        if "graph" in left and "graph" in right:
            if left["graph"] != right["graph"]:
                yield from _walk(name, _parse(left["graph"]), _parse(right["graph"]))
        elif left["exact"] != right["exact"]:
            yield name, _contrast(left["preview"], right["preview"])


def _parse(graph: str) -> Any:
    return json.loads(graph if graph.startswith("[") else zlib.decompress(base64.b64decode(graph)))


def _walk(name: str, first: list[Any], second: list[Any]) -> Iterator[tuple[str, str]]:
    waiting = [(name, first[0], second[0])]
    seen = set()
    for place, left, right in waiting:
        if isinstance(left, list) and isinstance(right, list):
            if (left[0], right[0]) in seen:
                continue
            seen.add((left[0], right[0]))
        left = first[left[0]] if isinstance(left, list) else ["scalar", left]
        right = second[right[0]] if isinstance(right, list) else ["scalar", right]
        if "skipped" in (left[0], right[0]):
            continue
        if right[1] is ABSENT:
            problem: str | None = "you have nothing"
        elif FAMILIES.get(left[0], left[0]) == FAMILIES.get(right[0], right[0]):
            problem = _compare(left, right)
        else:
            problem = _contrast(_describe(left), _describe(right))
        if problem:
            yield place, problem
        else:
            waiting += [(place + step, *pair) for step, pair in _pair_children(left, right)]


def _compare(left: list[Any], right: list[Any]) -> str | None:
    """Two nodes of one kind, apart from their children."""
    kind = left[0]
    if kind in ("object", "record"):
        return None
    if kind == "floats":
        _, relative, dust = FLOATS[left[1]]
        a, b = _unpack(left), _unpack(right)
        if left[1:3] != right[1:3] or len(a) != len(b):
            return f"the floats differ in number or type, as in {_contrast(a[:3], b[:3])}"
        floor = dust * max((abs(x) for x in a if math.isfinite(x)), default=0)
        if left[4:] and left[4]:
            # A command declares it. Its two parts add up, so the larger is doubled.
            relative, floor = (2 * left[4].get(part, 0) for part in ("relative", "absolute"))
        apart = (pair for pair in zip(a, b) if not math.isclose(*pair, rel_tol=relative, abs_tol=floor))
        return next((_contrast(x, y) for x, y in apart if not (math.isnan(x) and math.isnan(y))), None)
    if kind == "scalar" and {type(left[1]), type(right[1])} in ({float}, {float, int}):
        is_same = math.isclose(left[1], right[1], rel_tol=FLOATS[64][1], abs_tol=FLOATS[64][2])
    elif kind in ("scalar", "atom"):
        is_same = _are_close_texts(repr(left[1]), repr(right[1]))
    elif kind == "set":
        is_same = _list_members(left) == _list_members(right)
    elif kind == "digest":
        is_same = left[1:5] == right[1:5] or {left[1], right[1]} == {"dict", "ordered"}
    elif kind == "sketch":
        is_same = left[4:6] == right[4:6] and math.isclose(left[6], right[6], rel_tol=FLOATS[left[1]][1])
    else:
        is_same = len(left[1]) == len(right[1])
        if kind == "tuple" and left[2:] and left[2:] != right[2:]:
            return f"it lacks the fields {left[2]}"
    return None if is_same else _contrast(_describe(left), _describe(right))


def _pair_children(left: list[Any], right: list[Any]) -> Iterator[tuple[str, tuple[Any, Any]]]:
    if left[0] in ("object", "record"):
        own, other = _name_parts(left), _name_parts(right)
        # A question mark begins the name of what a class shares, which may stand for an attribute.
        for name in (name for name in own if not name.startswith("?") and f"?{name}" not in other):
            # A repr may show an attribute that was added, which is allowed.
            if name != "repr()" or own.keys() == other.keys():
                yield f".{name}", (own[name], other.get(name, ABSENT))
    elif left[0] in ("list", "iterator", "tuple"):
        yield from ((f"[{at}]", pair) for at, pair in enumerate(zip(left[1], right[1])))
    elif left[0] in ("dict", "ordered"):
        yield from ((f".keys()[{at}]", pair) for at, pair in enumerate(zip(left[1], right[1])))
        for at, (key, *pair) in enumerate(zip(left[1], left[2], right[2])):
            yield f".values()[{at}]" if isinstance(key, list) else f"[{key!r}]", (pair[0], pair[1])


def _are_close_texts(left: str, right: str) -> bool:
    """A number with few digits may be a label, such as a version."""
    first, second = FLOAT_IN_TEXT.split(left), FLOAT_IN_TEXT.split(right)
    return first[::2] == second[::2] and all(
        a == b or (max(len(a), len(b)) > ROUNDED_DIGITS and math.isclose(float(a), float(b), rel_tol=FLOATS[64][1]))
        for a, b in zip(first[1::2], second[1::2])
    )


def _unpack(node: list[Any]) -> list[float]:
    return [value for (value,) in struct.iter_unpack(FLOATS[node[1]][0], base64.b64decode(node[3]))]


def _name_parts(node: list[Any]) -> dict[str, Any]:
    return {str(name): value for name, value in zip(*node[-2:])}


def _list_members(node: list[Any]) -> list[str]:
    return sorted("..." if isinstance(member, list) else repr(member) for member in node[1])


def _describe(node: list[Any]) -> str:
    if node[0] in ("scalar", "atom", "digest"):
        return repr(node[1]) if node[0] == "scalar" else str(node[-1])
    if node[0] == "set":
        return f"the set {{{', '.join(_list_members(node))}}}"
    return f"a {node[0]} of {len(node[1])}" if node[0] in ("list", "tuple", "dict") else str(node[0])


def _contrast(expected: object, actual: object) -> str:
    before, now = str(expected), str(actual)
    same = next((at for at, (a, b) in enumerate(zip(before, now)) if a != b), min(len(before), len(now)))
    start = max(0, same - SHOWN_CHARACTERS // 2)
    return f"the base has {before[start:][:SHOWN_CHARACTERS]}, and you have {now[start:][:SHOWN_CHARACTERS]}"
