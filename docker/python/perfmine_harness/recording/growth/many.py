"""Grows a call on small values into a loop over many distinct ones. One input repeated would reward any cache."""

from __future__ import annotations

import collections
import re
from typing import Callable, Iterator, Sequence

from ..plain import source_of
from ..script import Inputs
from ..terms import Literal, Program
from .larger import SEED_LABELS
from .patterns import alternatives, hole_count, numbers_source
from .values import MAX_PATTERNS, Maker, is_sequence, length_of, spread

MAX_LENGTH = 30
MAX_FAMILIES = 2
MAX_TEXT = 90
# Whether the program accepts these texts in place of these literals.
Accepts = Callable[[Program, "dict[Literal, str]"], bool]


def many_inputs(pool: Sequence[Program], accepts: Accepts) -> Iterator[tuple[Program, Inputs]]:
    """The programs of the pool differ only in their data."""
    # One whose equal arguments are equal by chance would tie them in every case.
    program = max(pool, key=lambda each: len(set(each.literals())))
    literals = list(dict.fromkeys(program.literals()))
    maker = Maker(span="100 * size")
    containers = {
        each: maker.sequence(each.value, str(length_of(each.value)))
        for each in literals
        if is_sequence(each.value) and not isinstance(each.value, (str, bytes)) and length_of(each.value) <= MAX_LENGTH
    }
    containers = {each: source for each, source in containers.items() if "size" in source or "uniform" in source}
    texts, rows = _text_rows(program, pool)
    for family in _families(rows):
        patterns = _accepted_patterns(program, texts, family, accepts)
        if patterns:
            yield program, _from_patterns(texts, patterns, containers, maker.tables)
    if containers:
        yield program, Inputs(containers, (), maker.tables, many=True)
        return
    numbers = [each for each in literals if type(each.value) in (int, float) and each.value not in (0, 1)]
    if numbers:
        yield program, Inputs({each: _number_like(each) for each in numbers}, many=True)
        largest = max(
            pool, key=lambda each: max((abs(n.value) for n in each.literals() if type(n.value) is int), default=0)
        )
        top = max((n for n in largest.literals() if type(n.value) is int), key=lambda n: n.value, default=None)
        if top:
            yield largest, Inputs({top: _number_like(top)}, many=True)


def _number_like(literal: Literal) -> str:
    value = literal.value
    if literal.label in SEED_LABELS:
        return "rng.randrange(2**32)"
    if isinstance(value, float):
        return f"{literal.source} * rng.uniform(0.5, 1.5)"
    if abs(value) > 10**7:
        digits = min(len(source_of(abs(value))), 300)
        return f"rng.randrange(10**{digits - 1}, 10**{digits})"
    return f"rng.randrange({value}, {value} + 100 * size)"


def _text_rows(program: Program, pool: Sequence[Program]) -> tuple[list[Literal], list[tuple[str, ...]]]:
    """The texts that are data rather than options, and the values that each program has in their place."""
    own = program.literals()
    pooled = [each.literals() for each in pool]
    places = [own.index(each) for each in dict.fromkeys(own) if type(each.value) is str]
    varying = [at for at in places if len({literals[at].value for literals in pooled}) > 1]
    places = varying or [at for at in places if not own[at].option][:2]
    rows = dict.fromkeys(tuple(literals[at].value for at in places) for literals in pooled)
    return [own[at] for at in places], [row for row in rows if row and sum(map(len, row)) <= MAX_TEXT]


def _families(rows: list[tuple[str, ...]]) -> list[list[tuple[str, ...]]]:
    """All the rows, then the commonest kinds, since a library often has a path of its own for each kind."""
    kinds = collections.defaultdict(list)
    for row in rows:
        kinds[frozenset(re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", "".join(row))))].append(row)
    if len(kinds) < 2:
        return [rows]
    simplest = kinds[min(kinds, key=len)]
    commonest = [kind for kind in sorted(kinds.values(), key=len, reverse=True) if kind is not simplest]
    return [rows, simplest, *commonest[: MAX_FAMILIES - 1]]


def _accepted_patterns(
    program: Program, texts: list[Literal], rows: list[tuple[str, ...]], accepts: Accepts
) -> list[tuple[str, ...]]:
    def is_accepted(patterns: tuple[str, ...]) -> bool:
        count = hole_count(patterns)
        draws = [range(start, start + count) for start in (1, 47, 998, 654_321)]
        return all(accepts(program, {t: p.format(*numbers) for t, p in zip(texts, patterns)}) for numbers in draws)

    found = (next(filter(is_accepted, alternatives(row)), None) for row in spread(rows, 2 * MAX_PATTERNS))
    return spread([patterns for patterns in dict.fromkeys(found) if patterns], MAX_PATTERNS)


def _from_patterns(
    texts: list[Literal], rows: list[tuple[str, ...]], others: dict[Literal, str], tables: dict[str, list[str]]
) -> Inputs:
    preamble = [f"numbers = {numbers_source([hole_count(row) for row in rows])}"]
    if len(rows) == 1:
        values = {text: f"{source_of(pattern)}.format(*numbers)" for text, pattern in zip(texts, rows[0])}
        return Inputs({**values, **others}, tuple(preamble), tables, many=True)
    if len(texts) == 1:
        values = {texts[0]: "FORMATS[index % len(FORMATS)].format(*numbers)"}
    else:
        preamble.append("formats = FORMATS[index % len(FORMATS)]")
        values = {text: f"formats[{at}].format(*numbers)" for at, text in enumerate(texts)}
    table = [source_of(row if len(row) > 1 else row[0]) for row in rows]
    return Inputs({**values, **others}, tuple(preamble), {**tables, "FORMATS": table}, many=True)
