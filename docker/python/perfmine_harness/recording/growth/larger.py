"""Grows one call: longer sequences and texts, and larger counts."""

from __future__ import annotations

import math
import re
from typing import Any, Iterator, Sequence

from ..script import Inputs
from ..terms import Literal, Program
from .values import Maker, is_sequence, measure_length

SEED_LABELS = ("seed", "random_state")
NAMING = re.compile("name|key|label|version")
MAX_ALONE = 4
MAX_COUNT = 1_000_000
# The parts or characters of a name that is long, and still a name.
CODE_LENGTH = "24"
# A count has no contents to draw, so the seed moves it a little.
JITTER = "size += rng.randrange(size // 50 + 1)"


def larger_inputs(program: Program) -> Iterator[Inputs]:
    """The likeliest first."""
    literals = list(dict.fromkeys(program.literals()))
    texts = [each for each in literals if isinstance(each.value, (str, bytes)) and len(each.value) > 1]
    texts = [each for each in texts if not each.option]
    containers = [each for each in literals if is_sequence(each.value) and not isinstance(each.value, (str, bytes))]
    counts = [each for each in literals if is_count(each)]
    # Such as some of the nodes of a graph that is given by its order.
    limit = max((each.value for each in counts), default=0)
    indexes = [each for each in containers if _points_below(each.value, limit)]
    if indexes:
        yield _with_indexes(counts, indexes, limit)
    sequences = containers or texts
    lengths = {measure_length(each.value) for each in sequences}
    tied = [each for each in counts if abs(each.value) in lengths]
    seeds = {each: "seed" for each in literals if each.label in SEED_LABELS and type(each.value) is int}

    choices = [counts] if indexes else []
    choices += [sequences + tied, sequences + counts, sequences, counts]
    choices += [[each] for each in (containers[:MAX_ALONE] + counts[:MAX_ALONE] + texts[:2])]
    for chosen in dict.fromkeys(tuple(choice) for choice in choices if choice):
        yield _together(chosen, seeds, Maker())
        if any(_counts_up(each) for each in chosen) and len(literals) > 1:
            yield _together(chosen, seeds, Maker(indexes=True))
    for each in containers[:2]:
        yield from _wider(each)


def proportional(part: int, whole: int) -> str:
    """Stands to `size` as the part stands to the whole."""
    if part == whole:
        return "size"
    divisor = math.gcd(part, whole)
    top, bottom = part // divisor, whole // divisor
    return ("size" if top == 1 else f"size * {top}") + ("" if bottom == 1 else f" // {bottom}")


def is_count(literal: Literal) -> bool:
    return type(literal.value) is int and 2 <= abs(literal.value) <= MAX_COUNT and literal.label not in SEED_LABELS


def _points_below(value: Any, limit: int) -> bool:
    if not isinstance(value, (list, tuple, set)) or len(value) >= limit:
        return False
    return all(type(item) is int and 0 <= item < limit for item in value) and len(set(value)) == len(value)


def _with_indexes(counts: list[Literal], indexes: list[Literal], limit: int) -> Inputs:
    values = dict(_together(counts, {}, Maker()).values)
    for each in indexes:
        drawn = f"rng.sample(range(size), {proportional(len(each.value), limit)})"
        values[each] = drawn if isinstance(each.value, list) else f"{type(each.value).__name__}({drawn})"
    return Inputs(values)


def _counts_up(literal: Literal) -> bool:
    value = literal.value
    return isinstance(value, range) or (isinstance(value, (list, tuple)) and list(value[:2]) in ([0, 1], [1, 2]))


def _together(chosen: Sequence[Literal], seeds: dict[Literal, str], maker: Maker) -> Inputs:
    """Sizes keep their proportions, so equal lengths stay equal and an index stays in range."""
    if all(map(is_code, chosen)):
        many = Maker(span="100 * size")
        codes = {each: many.sequence(each.value, CODE_LENGTH) for each in chosen}
        return Inputs({**codes, **seeds}, (), many.tables, many=True, odd=True)
    sizes = {each: abs(each.value) if type(each.value) is int else measure_length(each.value) for each in chosen}
    whole = max(sizes.values())
    values = {}
    for each, size in sizes.items():
        if type(each.value) is int:
            count = "size - 1" if size == whole - 1 and size > 2 else proportional(size, whole)
            values[each] = count if each.value > 0 else f"-({count})" if " " in count else f"-{count}"
        else:
            values[each] = maker.sequence(each.value, proportional(size, whole))
    drawn = seeds or any("rng." in source for source in values.values())
    return Inputs({**values, **seeds}, () if drawn else (JITTER,), maker.tables, odd=any(map(is_code, chosen)))


def is_code(literal: Literal) -> bool:
    """A name, a path or a number in a string. Real ones are many but never long."""
    text = literal.value
    if not isinstance(text, str):
        return False
    return bool(NAMING.search(literal.label)) or not (text.isalpha() or re.search(r"[\s,;]", text))


def _wider(literal: Literal) -> Iterator[Inputs]:
    """A few long rows rather than many short ones, and a square that stays square."""
    rows = literal.value
    if not isinstance(rows, (list, tuple)) or not all(is_sequence(row) for row in rows):
        return
    maker = Maker()
    row = maker.sequence(max(rows, key=measure_length), "size")
    if all(measure_length(each) == len(rows) for each in rows):
        yield Inputs({literal: f"[{row} for _ in range(size)]"}, (), maker.tables)
    if ":=" not in row:
        yield Inputs({literal: f"[{row} for _ in range({len(rows)})]"}, (), maker.tables)
