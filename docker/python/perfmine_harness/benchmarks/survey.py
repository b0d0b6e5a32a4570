"""What the search for benchmarks that reach a change shares with the search for its neighbours."""

from __future__ import annotations

import importlib
from contextlib import suppress
from typing import Any, Callable, Iterator

from ..exchange import tree_root
from ..limits import Emit, Event, worker_events
from ..relevance import Relevance
from .layout import Layout
from .units import Unit, units_in

# From this score on, a unit's text suggests that it reaches the change.
LIKELY_SCORE = 0.05


def find_units(request: dict[str, Any], layout: Layout) -> Iterator[Unit]:
    relevance = Relevance(tree_root(), request["changed"], request["paths"])
    tests = layout.add_tests(request["test_support"])
    modules = [("pytest_benchmark", tests[origin]) for origin in request["tests"]]
    for folder in request["asv_folders"]:
        modules += [("asv", path) for path in layout.add_asv(folder) if path.endswith(".py")]
    for adapter, path in modules:
        yield from units_in(
            adapter, path, layout.origins[path], layout.read_text(path), relevance, path in layout.edited
        )


def import_modules(modules: list[str]) -> None:
    """Imported once here, the repository's code is already loaded in every fork."""
    for module in modules:
        with suppress(Exception):
            importlib.import_module(module)


def probed(layout: Layout, unit: Unit, work: Callable[[Emit], None], deadline: float) -> list[Event]:
    """Runs `work` in a fork, while the unit's module is as its workload will have it."""
    whole = (layout.suite / unit.path).read_bytes()
    layout.write(unit.path, unit.text.encode())
    events = list(worker_events(work, deadline))
    layout.write(unit.path, whole)
    return events
