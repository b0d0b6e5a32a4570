"""Grows an array or an image by its dimensions. A longer `(3, 4)` would only have more of them."""

from __future__ import annotations

import itertools
import math
from typing import Iterator, Sequence

from ..script import Inputs
from ..terms import Literal, Program
from .larger import JITTER, is_count, proportional
from .values import Maker, is_sequence, measure_length

MAX_DIMENSIONS = 4
MAX_SHAPES = 2


def larger_dimensions(program: Program) -> Iterator[Inputs]:
    """Whatever equals a dimension, or their product, grows with them. Other shapes stay, so tiles become many."""
    literals = program.literals()
    for dimensions in _find_dimensions(literals)[:MAX_SHAPES]:
        sources = {each: proportional(each, max(dimensions)) for each in dimensions}
        if len(dimensions) > 1:
            factors = (sources[each] if sources[each] == "size" else f"({sources[each]})" for each in dimensions)
            sources[math.prod(dimensions)] = " * ".join(factors)
        maker = Maker(span=sources[math.prod(dimensions)])
        grown = {each: _grow(each, sources, maker) for each in dict.fromkeys(literals)}
        values = {each: source for each, source in grown.items() if source}
        yield Inputs(values, () if any("rng." in source for source in values.values()) else (JITTER,), maker.tables)


def _find_dimensions(literals: Sequence[Literal]) -> list[tuple[int, ...]]:
    """Of each shape, and of two counts that multiply to the length of some data. The largest come first."""
    lengths = {measure_length(each.value) for each in literals if _is_data(each)}
    counts = [each.value for each in literals if is_count(each) and each.value > 0]
    pairs = [pair for pair in itertools.combinations(counts, 2) if math.prod(pair) in lengths]
    shapes = [tuple(side for side in each.value if side > 1) for each in literals if _is_shape(each)]
    return sorted(dict.fromkeys([*pairs, *shapes]), key=math.prod, reverse=True)


def _grow(literal: Literal, sources: dict[int, str], maker: Maker) -> str | None:
    value = literal.value
    if _is_shape(literal):
        if any(side > 1 and side not in sources for side in value):
            return None
        return "(" + ", ".join(sources.get(side, "1") for side in value) + "," * (len(value) == 1) + ")"
    if is_count(literal):
        return sources.get(value)
    if _is_data(literal) and measure_length(value) in sources:
        return maker.sequence(value, sources[measure_length(value)])
    return None


def _is_shape(literal: Literal) -> bool:
    value = literal.value
    if type(value) is not tuple or not 0 < len(value) <= MAX_DIMENSIONS:
        return False
    return all(type(side) is int and side > 0 for side in value) and max(value) > 1


def _is_data(literal: Literal) -> bool:
    return is_sequence(literal.value) and type(literal.value) is not str and not _is_shape(literal)
