"""Tells whether running code is changed code."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator

from .exchange import tree_root

if TYPE_CHECKING:
    from .native.traps import Traps

# Python gives no kind of tool a claim on this id.
_MONITORING_TOOL = 4


@dataclass
class Sighting:
    #: A function in a changed file ran.
    covered: bool = False
    #: The first edited function to run, or failing that the first that is otherwise affected.
    reached: dict[str, Any] | None = None
    #: How many of the tree's functions were on the stack then.
    depth: int = 0


class Watch:
    """Built from a list of ChangedCode (src/ecosystems/trees.ts), and any further changed files."""

    def __init__(self, changed: list[dict[str, Any]], paths: Iterable[str] = ()) -> None:
        self._root = tree_root()
        self._spans: dict[str, list[dict[str, Any]]] = {os.path.join(self._root, path): [] for path in paths}
        self._files: dict[str, list[dict[str, Any]] | None] = {}
        self._known: dict[tuple[str, int], dict[str, Any] | None] = {}
        self._has_edited = any(entry.get("direct") for entry in changed)
        for entry in changed:
            self._spans.setdefault(os.path.join(self._root, entry["path"]), []).append(entry)
        self._traps = _traps_in(changed, [os.path.relpath(path, self._root) for path in self._spans])

    @property
    def sees_compiled_code(self) -> bool:
        return bool(self._traps)

    def take_compiled(self) -> dict[str, Any] | None:
        """A changed function in compiled code that has run since the last call, an edited one if any has."""
        return self._traps.take()[1] if self._traps else None

    def find(self, code: CodeType) -> dict[str, Any] | None:
        """The changed function that this code is, or lies inside."""
        spans = self._find_spans(code)
        if not spans:
            return None
        key = (code.co_filename, code.co_firstlineno)
        if key not in self._known:
            self._known[key] = next((s for s in spans if s["first_line"] <= key[1] <= s["last_line"]), None)
        return self._known[key]

    def is_edited(self, code: CodeType) -> bool:
        """Where no function was edited, any that is affected counts."""
        entry = self.find(code)
        return entry is not None and bool(entry["direct"] or not self._has_edited)

    @contextmanager
    def first_reached(self) -> Iterator[list[str]]:
        """Yields a list that gains the first changed function to run. Watching stops there, so it costs little.

        A compiled function is added only when the block ends.
        """
        reached: list[str] = []

        def on_start(frame: FrameType) -> bool:
            entry = None if reached else self.find(frame.f_code)
            if entry is not None:
                reached.append(entry["name"])
            return bool(reached)

        self.take_compiled()
        try:
            with _function_starts(on_start):
                yield reached
        finally:
            entry = self.take_compiled()
            reached += [entry["name"]] if entry and not reached else []

    @contextmanager
    def observe(self, sighting: Sighting) -> Iterator[None]:
        """Adds to `sighting` what runs inside the block, in this process."""

        def on_start(frame: FrameType) -> bool:
            if self._find_spans(frame.f_code) is None:
                return False
            sighting.covered = True
            entry, best = self.find(frame.f_code), sighting.reached
            if entry is not None and (best is None or entry["direct"] > best["direct"]):
                sighting.reached, sighting.depth = entry, self._depth(frame)
            return self.is_edited(frame.f_code)

        self.take_compiled()
        try:
            with _function_starts(on_start):
                yield
        finally:
            covered, entry = self._traps.take() if self._traps else (False, None)
            sighting.covered |= covered
            if entry is not None and (sighting.reached is None or entry["direct"] > sighting.reached["direct"]):
                sighting.reached, sighting.depth = entry, 0

    def _find_spans(self, code: CodeType) -> list[dict[str, Any]] | None:
        name = code.co_filename
        if name not in self._files:
            self._files[name] = self._spans.get(os.path.realpath(name))
        return None if code.co_name == "<module>" else self._files[name]

    def _depth(self, frame: FrameType | None) -> int:
        depth = 0
        while frame is not None:
            depth += frame.f_code.co_filename.startswith(self._root)
            frame = frame.f_back
        return depth


def _traps_in(changed: list[dict[str, Any]], paths: list[str]) -> Traps | None:
    compiled = sorted(path for path in paths if not path.endswith(".py"))
    if not compiled:
        return None
    from .native.traps import traps_for

    return traps_for([entry for entry in changed if entry["path"] in compiled], compiled)


@contextmanager
def _function_starts(on_start: Callable[[FrameType], bool]) -> Iterator[None]:
    """Reports each function that starts, at least once, until `on_start` answers that it has seen enough."""
    monitoring = getattr(sys, "monitoring", None)
    if monitoring is not None and monitoring.get_tool(_MONITORING_TOOL) is None:

        def once(code: CodeType, offset: int) -> Any:
            on_start(sys._getframe(1))
            return monitoring.DISABLE

        monitoring.use_tool_id(_MONITORING_TOOL, "perfmine")
        monitoring.register_callback(_MONITORING_TOOL, monitoring.events.PY_START, once)
        monitoring.restart_events()
        monitoring.set_events(_MONITORING_TOOL, monitoring.events.PY_START)
        try:
            yield
        finally:
            monitoring.set_events(_MONITORING_TOOL, 0)
            monitoring.free_tool_id(_MONITORING_TOOL)
        return

    def on_call(frame: FrameType, event: str, argument: Any) -> None:
        if on_start(frame):
            sys.settrace(None)

    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)  # type: ignore[arg-type, unused-ignore]
