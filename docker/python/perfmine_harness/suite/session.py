"""A pytest session that collects only what it needs, and runs each test under a time limit."""

from __future__ import annotations

import random
from contextlib import contextmanager
from time import monotonic
from typing import Any, Iterator, Sequence

import pytest
from _pytest.reports import CollectReport

from ..limits import Emit, Event, time_limit
from .ids import case_ids, doctest_id, find_file, is_doctest, strip_case
from .options import start_pytest


def read_id(item: Any) -> str:
    return str(item.perfmine_id)


class Session:
    """A pytest plugin. Subclasses choose what it collects and runs.

    It emits `loading` and `loaded` around each file, `collected`, and `running` and `result` around each test.
    """

    def __init__(self, test_files: Sequence[str], doctest_files: Sequence[str], emit: Emit) -> None:
        self.test_files = test_files
        self.doctest_files = doctest_files
        self.emit = emit
        self._renamed: dict[str, str] = {}
        self._outcomes: set[str] = set()
        self._deadline = 0.0

    def start(self, plugins: Sequence[object] = (), test_args: Sequence[str] = ()) -> None:
        files = list(dict.fromkeys([*self.test_files, *self.doctest_files]))
        start_pytest(files, [self, *plugins], test_args, bool(self.doctest_files))

    def seconds_to_load(self, path: str) -> float:
        """Zero passes over the file."""
        raise NotImplementedError

    def wants(self, node_id: str) -> bool:
        """Whether to collect a class or a function."""
        return True

    def choose_cases(self, ids: list[str]) -> list[int]:
        raise NotImplementedError

    def arrange(self, items: list[Any]) -> list[Any]:
        raise NotImplementedError

    def seconds_to_run(self, item: Any) -> float:
        """Zero ends the session."""
        raise NotImplementedError

    def details(self, item: Any) -> Event:
        """Added to the test's result."""
        return {}

    def outcome(self) -> str:
        """That of the latest test: the worst of its phases and subtests."""
        return next((o for o in ("timed_out", "failed", "skipped", "passed") if o in self._outcomes), "failed")

    @contextmanager
    def around_phase(self) -> Iterator[None]:
        with time_limit(self._deadline - monotonic(), lambda: self._outcomes.add("timed_out")):
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        path = find_file(collector.nodeid)
        # Before pytest 8, a package is a kind of module.
        if not isinstance(collector, pytest.Module) or isinstance(collector, pytest.Package):
            return None
        files = self.doctest_files if type(collector).__name__ == "DoctestModule" else self.test_files
        limit = self.seconds_to_load(path) if path in files else 0
        if limit <= 0:
            return CollectReport(collector.nodeid, "passed", None, [])
        self.emit({"event": "loading", "path": path, "limit": limit})
        return None

    def pytest_collectreport(self, report: Any) -> None:
        if "::" not in report.nodeid:
            self.emit({"event": "loaded", "path": report.nodeid, "failed": report.failed})

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        return None if self.wants(f"{collector.nodeid}::{name}") else []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: Any) -> Iterator[None]:
        yield
        # Making an item of each case is what makes large suites slow to collect. No public hook comes before that.
        calls, function_id = metafunc._calls, metafunc.definition.nodeid
        if calls:
            ids = case_ids(function_id, [call.id for call in calls])
            # With no case left, pytest would take the function for a plain test.
            chosen = self.choose_cases(ids) or [0]
            self._renamed.update((f"{function_id}[{calls[index].id}]", ids[index]) for index in chosen)
            calls[:] = [calls[index] for index in chosen]

    def pytest_itemcollected(self, item: Any) -> None:
        if hasattr(item, "dtest"):
            item.perfmine_id = doctest_id(item.nodeid, item.dtest.examples)
        else:
            item.perfmine_id = self._renamed.get(item.nodeid, item.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        items = self.arrange([item for item in session.items if hasattr(item, "perfmine_id")])
        self.emit({"event": "collected"})
        for item, following in zip(items, [*items[1:], None]):
            limit = self.seconds_to_run(item)
            if limit <= 0:
                break
            self.emit({"event": "running", "id": read_id(item), "limit": limit})
            random.seed(0)
            self._outcomes = set()
            started = monotonic()
            self._deadline = started + limit
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            result = {"id": read_id(item), "outcome": self.outcome(), "seconds": monotonic() - started}
            self.emit({"event": "result", **result, **self.details(item), "limit": limit})
        return True

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Iterator[None]:
        with self.around_phase():
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with self.around_phase():
            yield

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self._outcomes.add("skipped" if hasattr(report, "wasxfail") else report.outcome)


class ChosenTests(Session):
    def __init__(self, ids: Sequence[str], emit: Emit, seconds_per_test: float, deadline: float) -> None:
        super().__init__(
            list(dict.fromkeys(find_file(test) for test in ids if not is_doctest(test))),
            list(dict.fromkeys(find_file(test) for test in ids if is_doctest(test))),
            emit,
        )
        self._order = {test: position for position, test in enumerate(ids)}
        self._seconds_per_test = seconds_per_test
        self._end = deadline
        names = [strip_case(test).split("::") for test in ids]
        self._nodes = {"::".join(parts[:length]) for parts in names for length in range(2, len(parts) + 1)}

    def seconds_to_load(self, path: str) -> float:
        return (self._end - monotonic()) / 2

    def wants(self, node_id: str) -> bool:
        return node_id in self._nodes

    def choose_cases(self, ids: list[str]) -> list[int]:
        return [index for index, test in enumerate(ids) if test in self._order]

    def arrange(self, items: list[Any]) -> list[Any]:
        by_id = {read_id(item): item for item in items}
        return [by_id[test] for test in self._order if test in by_id]

    def seconds_to_run(self, item: Any) -> float:
        return min(self._seconds_per_test, self._end - monotonic())
