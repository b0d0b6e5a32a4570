"""Two looks at a target: where its time goes, and what the tree's functions are given and return."""

from __future__ import annotations

import collections
import gc
import inspect
import os
import sys
import threading
import time
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from ..exchange import tree_root
from ..limits import TimeLimitError
from ..snapshot import Settled
from .memoize import make_key
from .running import Clock, prepare

#: Only a function's first calls and lines are traced, which bounds what tracing costs.
TRACED_CALLS = 30
TRACED_LINES = 3000
KEYING_SECONDS = 1.0
MAX_RECORD_LENGTH = 4

_EMPTY: dict[type, str] = {
    type(None): "None",
    bool: "False",
    int: "0",
    float: "0.0",
    str: '""',
    bytes: 'b""',
    bytearray: "bytearray()",
    list: "[]",
    tuple: "()",
    dict: "{}",
    set: "{*()}",
    frozenset: "frozenset()",
    collections.OrderedDict: '__import__("collections").OrderedDict()',
    collections.Counter: '__import__("collections").Counter()',
    collections.deque: '__import__("collections").deque()',
    collections.defaultdict: '__import__("collections").defaultdict(int)',
}


class Sources:
    """Tells the tree's source files from all other code."""

    def __init__(self, paths: list[str]) -> None:
        self._root, self._paths = tree_root(), set(paths)
        self._known: dict[str, str | None] = {}

    def path(self, code: CodeType) -> str | None:
        name = code.co_filename
        if name not in self._known:
            path = os.path.relpath(os.path.realpath(name), self._root)
            self._known[name] = path if path in self._paths else None
        return self._known[name]

    def frames(self, frame: FrameType | None) -> list[tuple[str, int]]:
        """The path and line of each of the tree's frames, from the innermost."""
        found = []
        while frame is not None:
            path = self.path(frame.f_code)
            if path:
                found.append((path, frame.f_lineno or frame.f_code.co_firstlineno))
            frame = frame.f_back
        return found


def sample_stacks(request: dict[str, Any]) -> dict[str, Any]:
    """Each stack that the timed call was found in, with its share of the time. `ways` has them from the outside."""
    sources, clock = Sources(request["sources"]), Clock(request["seconds"] / 4)
    costs: dict[tuple[tuple[str, int], ...], float] = collections.defaultdict(float)
    ways: set[tuple[tuple[str, int], ...]] = set()
    main = threading.get_ident()

    def on_tick(frame: FrameType | None, cost: float) -> None:
        others = [other for thread, other in sys._current_frames().items() if thread != main]
        # Where threads do the work, the main one only waits for them.
        stack = [place for each in (*others, frame) for place in sources.frames(each)]
        costs[tuple(dict.fromkeys(stack))] += cost
        ways.add(_from_outermost(stack))

    call, _ = prepare(request)
    # As in a sample. A collection that set-up made due would be charged to whichever line met it.
    gc.collect()
    clock.on_tick = on_tick
    with suppress(TimeLimitError), clock.running():
        result = call()
        # Reading a result counts only if that does work which the call put off.
        before = dict(costs)
        if not Settled(result).lazy:
            clock.on_tick = None
            costs.clear()
            costs.update(before)
    total = sum(costs.values())
    stacks = [[stack, cost / total] for stack, cost in costs.items() if stack]
    return {"seconds": total, "stacks": stacks, "ways": sorted(ways)}


def _from_outermost(stack: list[tuple[str, int]]) -> tuple[tuple[str, int], ...]:
    """A place that recurs stays where it came first, so that the way down to each is whole."""
    return tuple(dict.fromkeys(reversed(stack)))


def describe(value: Any, depth: int = 0) -> list[Any]:
    """A value's type, and the source of an empty value that could stand in for it, if there is one."""
    kind = type(value)
    empty = _EMPTY.get(kind)
    if kind is tuple and 1 < len(value) <= MAX_RECORD_LENGTH and depth == 0:
        # Callers unpack several results that are returned together.
        empty = f"({', '.join(describe(part, 1)[1] or 'None' for part in value)})"
    elif hasattr(kind, "__next__") and kind.__module__ in ("builtins", "itertools"):
        empty = "iter(())"
    return [kind.__name__, empty]


class _Traced:
    """What one code object did."""

    def __init__(self, path: str, frame: FrameType, sources: Sources) -> None:
        self.path, self.code = path, frame.f_code
        #: A generator's frame is entered again at other offsets.
        self.start = frame.f_lasti
        self.is_outermost = not sources.frames(frame.f_back)
        #: The shortest stack in which a traced call began.
        self.way: tuple[tuple[str, int], ...] = ()
        self.calls = self.events = self.keyed = 0
        self.lines: set[int] = set()
        self.callers: set[tuple[str, int]] = set()
        self.names: dict[str, list[Any]] = {}
        self.result: list[Any] = describe(None)
        self.keys: dict[int, Any] = {}

    def trace(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "line":
            self.lines.add(frame.f_lineno)
            self.events += 1
            if self.events > TRACED_LINES:
                frame.f_trace_lines = False
        elif event == "return":
            self.names.update((name, describe(held)) for name, held in frame.f_locals.items() if held is not None)
            if value is not None:
                self.result = describe(value)
        return self.trace

    def note_arguments(self, frame: FrameType) -> None:
        code = self.code
        starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
        names = code.co_varnames[code.co_name == "__init__" : code.co_argcount + code.co_kwonlyargcount + starred]
        values = frame.f_locals
        held: list[Any] = []
        with suppress(Exception):
            self.keys[hash(make_key([values.get(name) for name in names], held))] = held
            self.keyed += 1

    def report(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "line": self.code.co_firstlineno,
            "name": self.code.co_name,
            "lines": sorted(self.lines),
            "complete": self.events <= TRACED_LINES,
            "callers": sorted(self.callers),
            "way": self.way,
            "names": self.names,
            "result": self.result,
            "repeated": 1 - len(self.keys) / self.keyed if self.keyed else 0.0,
        }


def trace_calls(request: dict[str, Any], seconds: float) -> list[dict[str, Any]]:
    """A report on each of the tree's code objects that the timed call runs within `seconds`."""
    sources = Sources(request["sources"])
    traced: dict[int, _Traced] = {}
    keying = 0.0

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal keying
        own = traced.get(id(frame.f_code))
        if own is None:
            path = sources.path(frame.f_code)
            if path is None:
                return None
            own = traced[id(frame.f_code)] = _Traced(path, frame, sources)
        own.calls += 1
        if own.is_outermost and keying < KEYING_SECONDS and frame.f_lasti == own.start:
            started = time.thread_time()
            if not sources.frames(frame.f_back):
                own.note_arguments(frame)
            keying += time.thread_time() - started
        if own.calls > TRACED_CALLS:
            return None
        above = sources.frames(frame.f_back)
        own.callers.update(above[:1])
        way = _from_outermost([(own.path, own.code.co_firstlineno), *above])
        own.way = min(own.way or way, way, key=len)
        return own.trace

    call, _ = prepare(request)
    with suppress(TimeLimitError), Clock(seconds + KEYING_SECONDS).running():
        threading.settrace(on_call)
        sys.settrace(on_call)
        try:
            call()
        finally:
            sys.settrace(None)
    return [own.report() for own in list(traced.values())]
