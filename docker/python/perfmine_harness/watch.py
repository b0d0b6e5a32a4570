"""Tells whether a running function is changed code."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, Iterator

from .exchange import tree_root


class Watch:
    """Built from a list of ChangedCode (src/ecosystems/contract.ts)."""

    def __init__(self, changed: list[dict[str, Any]]) -> None:
        self._spans: dict[str, list[dict[str, Any]]] = {}
        self._known: dict[tuple[str, int], dict[str, Any] | None] = {}
        for entry in changed:
            self._spans.setdefault(os.path.join(tree_root(), entry["path"]), []).append(entry)

    def find(self, code: CodeType) -> dict[str, Any] | None:
        """The changed function that this code is, or lies inside."""
        key = (code.co_filename, code.co_firstlineno)
        if key not in self._known:
            spans = self._spans.get(os.path.realpath(code.co_filename), []) if code.co_name != "<module>" else []
            self._known[key] = next((s for s in spans if s["first_line"] <= key[1] <= s["last_line"]), None)
        return self._known[key]

    @contextmanager
    def first_reached(self) -> Iterator[list[str]]:
        """Yields a list that gains the first changed function to run. Watching stops there, so it costs little."""
        reached: list[str] = []

        def on_call(frame: FrameType, event: str, argument: Any) -> None:
            entry = None if reached else self.find(frame.f_code)
            if entry is not None:
                reached.append(entry["name"])
            if reached:
                sys.settrace(None)

        threading.settrace(on_call)
        sys.settrace(on_call)
        try:
            yield reached
        finally:
            sys.settrace(None)
            threading.settrace(None)  # type: ignore[arg-type, unused-ignore]
