"""Groups recorded programs by outline, and writes scripts from them in the order in which they should be tried."""

from __future__ import annotations

import collections
import itertools
from time import process_time
from typing import Any, Callable, Container, Iterable, Iterator, Sequence, Tuple

from ..limits import TimeLimitError, time_limit
from ..watch import Watch
from .api import exercised_by
from .growth.dimensions import larger_dimensions
from .growth.larger import JITTER, larger_inputs
from .growth.links import linked_inputs
from .growth.lists import varied_lists
from .growth.many import many_inputs
from .growth.ordering import sorted_inputs
from .growth.quadratic import quadratic_inputs
from .growth.texts import Cut, find_document, repeated_inputs
from .growth.values import in_turns, spread
from .growth.varied import varied_inputs
from .plain import literal
from .script import Inputs, outline, write_script
from .terms import Literal, Program

MAX_EXACT = 150
MAX_OUTLINES = 60
MAX_DRAFTS_PER_OUTLINE = 14
# So many outlines also get the moves that change the shape of an input.
MAX_RESHAPED = 12
# A solver reads the script as the task's example.
MAX_LINES = 42
MAX_CHARACTERS = 1_800
MAX_COLUMNS = 160
# A version whose result follows the seed may be this much longer.
VARIED_ALLOWANCE = 1.4
MAX_EXACT_CHARACTERS = 20_000
# A call that takes longer, or needs more statements, is no candidate for a loop over many inputs.
SMALL_SECONDS = 0.02
SMALL_STATEMENTS = 3
# An outline's second draft waits for the first drafts of this many others.
BREADTH = 3
# An odd draft waits this many turns more.
ODD_DELAY = 15
# An API that reaches the change more directly has this many turns before the others have any.
TURNS_PER_REACH = 4
# The name of a move, and what it makes.
Way = Tuple[str, Program, Inputs]


class Catalogue:
    def __init__(self, aliases: dict[str, str], own_tests: Container[str]) -> None:
        self._aliases = aliases
        # The origins of the tests that the commit adds or edits.
        self._own_tests = own_tests
        self._pools: dict[str, dict[tuple[Literal, ...], Program]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._pools.values()))

    def add(self, program: Program) -> None:
        self._pools.setdefault(outline(program), {}).setdefault(tuple(program.literals()), program)

    def has_texts(self) -> bool:
        return any(find_document(program) for pool in self._pools.values() for program in pool.values())

    def exact(self) -> Iterator[dict[str, Any]]:
        """The calls as the tests made them."""
        for program in itertools.islice(in_turns(self._ranked()), MAX_EXACT):
            code = write_script(program, Inputs(), self._aliases)
            if len(code) <= MAX_EXACT_CHARACTERS:
                yield _draft(program, code)

    def grown(self, seconds: float, shown: Sequence[Cut]) -> Iterator[dict[str, Any]]:
        """Each kind of move has the seconds to itself, since trying a text on the library can be slow."""
        pools = self._ranked()
        seen: set[str] = set()
        yield from self._drafts(pools[:MAX_OUTLINES], self._ways_to_grow, seconds, seen, 0)
        yield from self._drafts(pools[:MAX_RESHAPED], lambda pool: self._ways_to_reshape(pool, shown), seconds, seen, 1)

    def quadratic(
        self, seconds: float, shown: Sequence[Cut], watch: Watch, of_commit: Container[str]
    ) -> Iterator[dict[str, Any]]:
        found = quadratic_inputs(self._ranked()[:MAX_OUTLINES], shown, self._aliases, watch, of_commit, seconds)
        for turn, (program, inputs) in enumerate(found):
            draft = self._grown_draft("quadratic", program, inputs, [program])
            if _is_short(draft["code"]):
                yield {**draft, "outline": MAX_OUTLINES + turn, "turn": turn}

    def _drafts(
        self,
        pools: list[list[Program]],
        list_ways: Callable[[list[Program]], Iterator[Way]],
        seconds: float,
        seen: set[str],
        first_turn: int,
    ) -> Iterator[dict[str, Any]]:
        deadline = process_time() + seconds
        for place, pool in enumerate(pools):
            if seen and process_time() > deadline:
                return
            ways = itertools.islice(list_ways(pool), 2 * MAX_DRAFTS_PER_OUTLINE)
            drafts = {draft["code"]: draft for draft in (self._grown_draft(*way, pool) for way in ways)}
            usable = [draft for code, draft in drafts.items() if code not in seen and _is_short(code)]
            seen.update(drafts)
            for number, draft in enumerate(usable[:MAX_DRAFTS_PER_OUTLINE], first_turn):
                delay = 0 if draft["growth"] == "shown" else BREADTH * number + ODD_DELAY * draft["odd"]
                yield {**draft, "outline": place, "turn": place + delay}

    def _grown_draft(self, way: str, program: Program, inputs: Inputs, pool: list[Program]) -> dict[str, Any]:
        code = write_script(program, inputs, self._aliases)
        is_wide = max(map(len, code.splitlines())) > MAX_COLUMNS
        odd = inputs.odd or is_wide or (not inputs.many and _is_lopsided(program, inputs))
        # A sort's list is made of the whole pool, and its result follows the seed as it is.
        kin = pool if program in pool else []
        varied = (write_script(program, each, self._aliases) for each in varied_inputs(program, inputs, kin))
        return {
            **_draft(program, code),
            "growth": "many" if inputs.many else way,
            "odd": odd,
            "counted": JITTER in inputs.preamble,
            "varied": [each for each in varied if _is_short(each, VARIED_ALLOWANCE)],
        }

    def _ranked(self) -> list[list[Program]]:
        """The most direct first. Among equals each API has a turn, with its simplest call."""
        # Tests run most direct first.
        arrival = {api: place for place, api in enumerate(dict.fromkeys(map(_name_api, self._pools.values())))}
        pools = [list(pool.values()) for _, pool in sorted(self._pools.items(), key=lambda entry: len(entry[0]))]
        turns: collections.Counter[str] = collections.Counter()
        keys = []
        for pool in pools:
            api = pool[0].api
            has_data = any(each.value and not each.option for program in pool[:3] for each in program.literals())
            turns[api] += has_data
            reach = max(each.reach + (each.origin in self._own_tests) for each in pool)
            keys.append((not has_data, turns[api] - TURNS_PER_REACH * reach, arrival[api]))
        return [pool for _, pool in sorted(zip(keys, pools), key=lambda entry: entry[0])]

    def _ways_to_grow(self, pool: list[Program]) -> Iterator[Way]:
        # Tests of empty and tiny inputs say little about what larger ones look like.
        by_richness = sorted(pool, key=lambda program: -sum(min(len(each.source), 200) for each in program.literals()))
        own = [each for each in by_richness if each.origin in self._own_tests]
        models = list(dict.fromkeys([*own[:1], *spread(by_richness, 3)]))
        ways: list[Iterable[Way]] = [
            in_turns([[("linked", model, each) for each in linked_inputs(model)] for model in models[:2]]),
            in_turns([[("larger", model, each) for each in larger_inputs(model)] for model in models]),
        ]
        small = [each for each in by_richness if each.seconds < SMALL_SECONDS]
        if small and len(small[0].statements) - small[0].hoisted <= SMALL_STATEMENTS:
            ways.append((("many", model, each) for model, each in many_inputs(small, self._accepts)))
        has_text = any(type(each.value) is str and not each.option for each in models[0].literals())
        sorts = (("larger", program, inputs) for program, inputs in sorted_inputs(pool))
        shapes = (("dimensions", model, each) for model in models[:2] for each in larger_dimensions(model))
        return in_turns([sorts, shapes, *([ways[0], *ways[:0:-1]] if has_text else ways)])

    def _ways_to_reshape(self, pool: list[Program], shown: Sequence[Cut]) -> Iterator[Way]:
        richest = max(pool, key=lambda program: sum(min(len(each.source), 200) for each in program.literals()))
        return in_turns([repeated_inputs(pool, shown, self._accepts), varied_lists(richest)])

    def _accepts(self, program: Program, texts: dict[Literal, str]) -> bool:
        inputs = Inputs({old: literal(text).source for old, text in texts.items()})
        script: dict[str, Any] = {}
        try:
            with time_limit(0.2):
                exec(write_script(program, inputs, self._aliases), script)
                script["run"](script["setup"](0, 1))
        except (Exception, SystemExit, TimeLimitError):
            return False
        return True


def _name_api(pool: dict[Any, Program]) -> str:
    return next(iter(pool.values())).api


def _draft(program: Program, code: str) -> dict[str, Any]:
    return {"api": program.api, "exercises": exercised_by(program), "origin": program.origin, "code": code}


def _is_lopsided(program: Program, inputs: Inputs) -> bool:
    """Some of its data has grown and some is still the test's, so the parts may have nothing to do with each other."""
    kept = [each.value for each in program.literals() if each not in inputs.values and not each.option]
    return any(
        (type(value) in (list, set, dict) and len(value) > 1) or (type(value) in (str, bytes) and len(value) > 30)
        for value in kept
    )


def _is_short(code: str, allowance: float = 1) -> bool:
    return len(code) <= allowance * MAX_CHARACTERS and code.count("\n") <= allowance * MAX_LINES
