"""Grows a text by repeating one part of it in place. docker/node/recording/texts.cjs makes the same moves."""

from __future__ import annotations

import itertools
import re
from typing import Iterator, NamedTuple, Sequence

from ..plain import write_source
from ..script import Inputs
from ..terms import Literal, Program, escaped
from .larger import JITTER, is_code
from .many import Accepts
from .patterns import hole_count
from .values import in_turns, spread

MAX_TEXT = 300
MAX_TEXTS = 12
MAX_CUTS = 16
MAX_PART = 90
WORD = re.compile(r"(?<![\\\w])[A-Za-z]\w*|(?<![\\\w.])[1-9]\d*")
PARTS = (
    ("line", re.compile(r"(?m)^.*\S.*$"), "\n"),
    ("element", re.compile(r"[^\s,(\[{]+, ?"), ""),
    ("element", re.compile(r"\S+"), " "),
    ("opener", re.compile(r"[(\[{<]+\w*"), ""),
    ("opener", re.compile(r"(?<!\S)[*_~`\"']+\w+"), " "),
    ("symbol", re.compile(r"\\?[^\w\n]"), ""),
)
BRACKETED = re.compile(r"(\w*\(|\[|\{)[^()\[\]{}]*([)\]}])")
# No user's text looks like the result.
ODD_MOVES = ("opener", "symbol", "nest")


class Cut(NamedTuple):
    """Stands for `head + part * n + middle + closer * n + tail`."""

    move: str
    head: str
    part: str
    tail: str
    middle: str = ""
    closer: str = ""

    @property
    def is_odd(self) -> bool:
        return self.move in ODD_MOVES


def repeated_inputs(
    pool: Sequence[Program], shown: Sequence[Cut], accepts: Accepts
) -> Iterator[tuple[str, Program, Inputs]]:
    """`shown` are the repetitions that the commit's tests spell out. Any call that takes a text may be meant."""
    texts = [(program, find_document(program)) for program in spread(pool, MAX_TEXTS)]
    documents = [(program, text) for program, text in texts if text]
    by_move: dict[str, dict[str, tuple[Program, Literal, Cut]]] = {}
    for program, text in documents:
        blocks = [text.value] if len(text.value) <= MAX_TEXT else re.split(r"\n\s*\n(?=\S)", text.value)
        for block in spread([each for each in blocks if len(each) <= MAX_TEXT], MAX_TEXTS):
            for cut in list_cuts(block):
                by_move.setdefault(cut.move, {}).setdefault(re.sub(r"\w+", "a", cut.part), (program, text, cut))
    found = itertools.islice(in_turns(cuts.values() for cuts in by_move.values()), MAX_CUTS)
    for program, text, cut in [*((*first, cut) for first in documents[:1] for cut in shown), *found]:
        seeded = next((each for each in with_numbers(cut) if accepts(program, {text: repeat(each, 3)})), None)
        if seeded:
            yield cut.move, program, make_inputs(text, seeded)


def make_inputs(document: Literal, seeded: Cut) -> Inputs:
    return Inputs({document: _source(seeded)}, () if hole_count(seeded[1:]) else (JITTER,), odd=seeded.is_odd)


def list_cuts(text: str, parts: Sequence[tuple[str, re.Pattern[str], str]] = PARTS) -> Iterator[Cut]:
    """The copies come before the part itself, which other parts may refer to."""
    for move, pattern, separator in parts:
        for match in pattern.finditer(text):
            if len(match[0]) <= MAX_PART:
                yield Cut(move, text[: match.start()], match[0] + separator, text[match.start() :])
    for match in BRACKETED.finditer(text):
        yield Cut("nest", text[: match.start()], match[1], text[match.end() :], match[0], match[2])


def find_document(program: Program) -> Literal | None:
    texts = [each for each in program.literals() if type(each.value) is str and each.value and not each.option]
    longest = max(texts, key=lambda each: len(each.value), default=None)
    return None if longest is None or is_code(longest) else longest


def with_numbers(cut: Cut) -> Iterator[Cut]:
    """As format strings, from the most varied to the least. Equal copies would reward any cache."""
    plain = Cut(cut.move, *map(escaped, cut[1:]))
    fields = ["part"] if cut.move in ("line", "element") else ["middle", "tail", "head"]
    for field in fields:
        numbered, count = WORD.subn(r"\g<0>{0}", getattr(plain, field), count=1)
        if count and cut.move != "shown":
            yield plain._replace(**{field: numbered})
            break
    yield plain._replace(tail=plain.tail + " w{0}")
    yield plain


def repeat(seeded: Cut, count: int) -> str:
    """The numbers are in no order, as a script's are."""
    copies = "".join(seeded.part.format(17 + 187 * at % 1009) for at in range(count))
    return seeded.head.format(9) + copies + (seeded.middle + seeded.closer * count + seeded.tail).format(9)


def _source(cut: Cut) -> str:
    def once(pattern: str) -> str:
        if hole_count([pattern]):
            return f"{write_source(pattern)}.format(rng.randrange(10**6))"
        return pattern and write_source(pattern.format())

    def copies(pattern: str) -> str:
        if hole_count([pattern]):
            return f'"".join(map({write_source(pattern)}.format, rng.sample(range(100 * size), size)))'
        return pattern and f"{once(pattern)} * size"

    pieces = [
        each
        for each in (once(cut.head), copies(cut.part), once(cut.middle), copies(cut.closer), once(cut.tail))
        if each
    ]
    line = " + ".join(pieces)
    return line if len(line) < 100 else "(\n    " + "\n    + ".join(pieces) + "\n)"
