"""Source for new values of the same kind as recorded ones."""

from __future__ import annotations

import itertools
import re
from typing import Any, Iterable, Iterator, Sequence, TypeVar

from ..plain import is_counting, write_source
from .patterns import find_pattern, formatted, hole_count, numbers_source

MAX_PATTERNS = 8
SEPARATORS = ("\n\n", "\n", ", ", ",", "; ", " and ", " or ", " ", "/", ".", "-", "_")
LETTERS = "abcdefghijklmnopqrstuvwxyz"
Item = TypeVar("Item")


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of them, evenly spaced."""
    return list(items) if len(items) <= count else [items[at * len(items) // count] for at in range(count)]


def is_sequence(value: Any) -> bool:
    return isinstance(value, (list, tuple, set, frozenset, dict, range, str, bytes)) and bool(value)


def measure_length(value: Any) -> int:
    return len(value[:1_000_000]) if isinstance(value, range) else len(value)


class Maker:
    """Its expressions may use `rng`, `size` and the tables that it collects."""

    def __init__(self, indexes: bool = False, span: str = "size") -> None:
        self.tables: dict[str, list[str]] = {}
        # Integers that count up from the start stay as they are, since other arguments may point into them.
        self._indexes = indexes
        # About how many different values an element may take.
        self._span = span

    def sequence(self, value: Any, length: str) -> str:
        """Keeps the type, and whether the elements are sorted, distinct or all the same."""
        if isinstance(value, range):
            return self._range(value, length)
        if isinstance(value, (str, bytes)):
            text = self._text(value if isinstance(value, str) else value.decode("latin-1"), length)
            return text if isinstance(value, str) else f'{text}.encode("latin-1")'
        if isinstance(value, dict):
            keys = self._list(list(value), length)
            return f"{{key: {self.element(list(value.values()))} for key in {keys}}}"
        items = self._list(list(value), length)
        return items if isinstance(value, list) else f"{type(value).__name__}({items})"

    def element(self, pool: Sequence[Any]) -> str:
        """One new value like those in the pool."""
        kinds = set(map(type, pool))
        distinct = list(dict.fromkeys(map(write_source, pool)))
        if len(distinct) == 1 and (len(pool) > 1 or pool[0] is None):
            return distinct[0]
        if kinds == {int}:
            return self._integer(pool, len(distinct))
        if kinds <= {int, float} and all(abs(number) < 1e100 for number in pool):
            low, high = min(pool), max(pool)
            return f"rng.uniform({low:.3g}, {high if high > low else low + 1:.3g})"
        if kinds <= {int, float, complex} and complex in kinds:
            return "complex(rng.uniform(-1, 1), rng.uniform(-1, 1))"
        if kinds == {str} and (len(distinct) * 2 > len(pool) or len(distinct) > MAX_PATTERNS):
            return self._word(pool)
        if kinds == {dict} and len({tuple(map(write_source, item)) for item in pool}) == 1:
            fields = (f"{write_source(key)}: {self.element([item[key] for item in pool])}" for key in pool[0])
            return "{" + ", ".join(fields) + "}"
        if kinds <= {tuple, list} and len(set(map(len, pool))) == 1 and 1 < len(pool[0]) <= 4:
            cells = ", ".join(self.element(column) for column in zip(*pool))
            return f"({cells})" if tuple in kinds else f"[{cells}]"
        if len(kinds) == 1 and kinds != {str} and any(map(is_sequence, pool)):
            lengths = sorted(map(measure_length, pool))
            length = str(lengths[0]) if lengths[0] == lengths[-1] else f"rng.randint({lengths[0]}, {lengths[-1]})"
            return self.sequence(max(pool, key=measure_length), length)
        return f"rng.choice({self._table('CHOICES', spread(distinct, MAX_PATTERNS))})"

    def _range(self, value: range, length: str) -> str:
        stop = length if value.step == 1 else f"{value.step} * {length}"
        if not self._indexes:
            step = "" if value.step == 1 else f", {value.step}"
            return f"range(start := rng.randrange({self._span}), start + {stop}{step})"
        if value.step != 1:
            return f"range({value.start}, {value.start} + {stop}, {value.step})"
        return f"range({value.start}, {value.start} + {stop})" if value.start else f"range({stop})"

    def _list(self, items: list[Any], length: str) -> str:
        distinct = len(set(map(write_source, items)))
        ordered = len(items) > 2 and _is_sorted(items)
        if all(type(item) is int for item in items) and distinct == len(items):
            if self._indexes and is_counting(items):
                return f"list({self._range(range(items[0], items[-1] + 1), length)})"
            low = min(items[0], 1) if min(items) >= 0 else f"-{self._span}"
            source = f"rng.sample(range({low}, {_ten_times(self._span)}), {length})"
        elif distinct == 1 and len(items) > 1 and isinstance(items[0], (int, float)) and items[0] not in (0, 1):
            return f"[rng.randrange(2, {self._span} + 3)] * {_bracketed(length)}"
        else:
            source = f"[{self.element(items)} for _ in range({length})]"
        if ordered:
            return f"sorted({source})"
        return f"sorted({source}, reverse=True)" if len(items) > 2 and _is_sorted(items[::-1]) else source

    def _integer(self, pool: Sequence[int], distinct: int) -> str:
        low, high = min(pool), max(pool)
        if distinct * 2 <= len(pool) or (low, high) == (0, 1):
            return f"rng.randint({low}, {high})"
        return f"rng.randint({low}, {high} + {self._span})" if low else f"rng.randint(0, {self._span})"

    def _word(self, pool: Sequence[str]) -> str:
        patterns = [pattern for pattern in dict.fromkeys(map(find_pattern, pool)) if hole_count([pattern])]
        if not patterns or (all(len(text) == 1 for text in pool) and len(set(pool)) < len(pool)):
            return f"rng.choice({write_source(sorted(set(pool))[:MAX_PATTERNS])})"
        patterns = spread(patterns, MAX_PATTERNS)
        arguments = numbers_source([hole_count([pattern]) for pattern in patterns])
        if len(patterns) == 1:
            return formatted(patterns[0], arguments)
        return f"rng.choice({self._table('PATTERNS', list(map(write_source, patterns)))}).format({arguments})"

    def _text(self, text: str, length: str) -> str:
        """A text with parts gains parts. Any other gains characters."""
        separator = next((each for each in SEPARATORS if each in text.strip(each)), None)
        if separator is None:
            alphabet = "".join(sorted(set(text)))
            if len(alphabet) == len(text) > 2 and text.isalpha():
                alphabet = LETTERS.upper() if text.isupper() else LETTERS
            letters = f"rng.choices({write_source(alphabet)}, k={length})"
            return (
                f'"".join(sorted({letters}))'
                if len(set(text)) < len(text) and _is_sorted(text)
                else f'"".join({letters})'
            )
        parts = [text.strip("\n")] if "\n" in separator else text.split(separator)
        if "\n" in separator:
            # Lines may depend on each other, so the whole text is repeated, with new words at the start of its lines.
            pattern = re.sub(r"(?m)^([^\w\n]*[^\W\d]\w+)", r"\1{0}", parts[0].replace("{", "{{").replace("}", "}}"))
            table = self._table("LINES", list(map(write_source, pattern.split("\n"))))
            block = f'"\\n".join({table}).format(number)'
            return f'"\\n\\n".join({block} for number in rng.sample(range(100 * size), {length}))'
        return f"{write_source(separator)}.join({self.element(parts)} for _ in range({length}))"

    def _table(self, stem: str, items: list[str]) -> str:
        if sum(map(len, items)) < 30:
            return f"[{', '.join(items)}]"
        known = next((name for name, table in self.tables.items() if table == items), None)
        name = known or (stem if stem not in self.tables else f"{stem}_{len(self.tables) + 1}")
        self.tables[name] = items
        return name


def _ten_times(source: str) -> str:
    return re.sub(r"^\d+", r"\g<0>0", source) if source[0].isdigit() else f"10 * {source}"


def _bracketed(source: str) -> str:
    return f"({source})" if " " in source else source


def _is_sorted(items: Sequence[Any]) -> bool:
    try:
        return all(a <= b for a, b in zip(items, items[1:])) and items[0] != items[-1]
    except TypeError:
        return False


def in_turns(sources: Iterable[Iterable[Item]]) -> Iterator[Item]:
    return (item for turn in itertools.zip_longest(*sources) for item in turn if item is not None)
