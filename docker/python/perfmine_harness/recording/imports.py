"""Keeps imports out of the clock. Some libraries import a large dependency only when a function first needs it."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import os
import sys
from types import FrameType
from typing import Any, Iterator

from ..limits import Emit, Event


class ImportLog:
    """A trial reports what it imports. Its parent then imports the same, for the trials that follow."""

    def __init__(self) -> None:
        # The script has been loaded, so an import now would be timed.
        self.running = False
        self._tried: set[str] = set()
        self._late: list[str] = []
        self._emit: Emit = lambda event: None

    def report_to(self, emit: Emit) -> None:
        self._emit = emit
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in self._tried or _is_inside_an_import(sys._getframe(1)):
            return
        self._emit({"event": "importing", "module": name, "late": self.running})
        if not self.running:
            # The parent is about to import it, and will try again.
            os._exit(0)

    def adopt(self, reports: list[Event]) -> bool:
        for report in reports:
            self._tried.add(report["module"])
            with contextlib.suppress(Exception, SystemExit):
                importlib.import_module(report["module"])
                if report["late"]:
                    self._late.append(report["module"])
        return bool(reports)

    @contextlib.contextmanager
    def late_imports(self) -> Iterator[list[str]]:
        """Yields a list that gains the installed modules which a fresh process would import inside the block."""
        found: list[str] = []
        packages = set()
        original = builtins.__import__

        def note(name: str, *arguments: Any, **keywords: Any) -> Any:
            packages.add(name.partition(".")[0])
            return original(name, *arguments, **keywords)

        builtins.__import__ = note
        yield found
        builtins.__import__ = original
        found += [name for name in self._late if name.partition(".")[0] in packages and _is_installed(name)]


def _is_inside_an_import(frame: FrameType | None) -> bool:
    """Whether a module's top level is running, other than the script's and the launcher's."""
    while frame is not None:
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__") is not None:
            return True
        frame = frame.f_back
    return False


def _is_installed(name: str) -> bool:
    return "._" not in "." + name and "site-packages" in (getattr(sys.modules.get(name), "__file__", None) or "")
