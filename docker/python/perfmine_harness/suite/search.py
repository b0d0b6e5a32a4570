"""Runs the likeliest tests first under a watch, until enough of them have reached changed code."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import contextmanager
from fnmatch import fnmatch
from time import monotonic
from typing import Any, Iterator

import pytest

from ..exchange import tree_root
from ..limits import Emit, Event
from ..relevance import Relevance, words_in
from ..sources import read_text
from ..spread import spread
from ..watch import Sighting, Watch
from .files import test_files
from .ids import find_file, is_doctest, strip_case
from .progress import Progress
from .session import Session, read_id

MOST_TESTS = 300
CASES_PER_TEST = 12
FIRST_FILES = 8
DOCTEST_FILES = 4
# One or two tests may reach the change by a side door, and say nothing of the inputs that it is for.
FEW_TESTS = 8
# Limits on effort once a test has reached changed code. The one on running also waits for a few such tests.
LOADING_EFFORT = 1.5
RUNNING_EFFORT = 2.5
UNRANKED_EFFORT = 0.5
SECONDS_PER_TEST = 2.0
SECONDS_FOR_FIRST_TEST = 6.0


def effort() -> float:
    """A clock that runs with processor time, so that a busy machine finds much the same tests as an idle one."""
    times = os.times()
    return times.user + times.system


class Search:
    def __init__(self, request: dict[str, Any], deadline: float) -> None:
        root = tree_root()
        self.deadline = deadline
        self.progress = Progress()
        self.watch = Watch(request["changed"], request["paths"])
        self.relevance = Relevance(root, request["changed"], request["paths"])
        #: Where calls into compiled code cannot be watched, a likely test is taken to cover the change.
        self.native: bool = request["native"] and not self.watch.sees_compiled_code
        self.has_changed_code = bool(request["changed"])
        self.texts = test_files(root)
        self.scores = {path: self.relevance.of_file(path, text) for path, text in self.texts.items()}
        modules = sorted(self.relevance.modules, key=lambda path: -self.relevance.modules[path])
        documented = (path for path in modules if path.endswith(".py") and ">>>" in read_text(root, path))
        self.doctest_files = [path for path in documented if not path.endswith("__main__.py")][:DOCTEST_FILES]
        self._test_args = request["test_args"]

    def run(self) -> None:
        waiting = sorted(self.scores, key=lambda path: -self.scores[path])
        doctests, size = self.doctest_files, FIRST_FILES
        while (waiting or doctests) and self.found(tests_only=True) < FEW_TESTS and monotonic() < self.deadline:
            batch = [path for path in waiting[:size] if self.scores[path] >= self.scores[waiting[0]] / 8]
            if self.found() and waiting and not self.relevance.of_words(words_in(self.texts[waiting[0]])):
                return
            self.progress.follow([*batch, *doctests], self._session, self.deadline)
            # Files that there was no time to load come round again, unless none was loaded.
            tried = set(batch) & (self.progress.loaded | self.progress.unloadable) or set(batch)
            waiting = [path for path in waiting if path not in tried]
            doctests, size = [], size * 2

    def is_find(self, result: Event) -> bool:
        return result["outcome"] == "passed" and bool(result["reached" if self.has_changed_code else "covered"])

    def found(self, tests_only: bool = False) -> int:
        results = self.progress.results.values()
        return sum(self.is_find(result) and not (tests_only and is_doctest(result["id"])) for result in results)

    def _session(self, files: list[str], emit: Emit) -> None:
        _WatchedSession(self, files, emit).start(test_args=self._test_args)


class _WatchedSession(Session):
    def __init__(self, search: Search, files: list[str], emit: Emit) -> None:
        tests = [path for path in files if path in search.texts]
        super().__init__(tests, [path for path in files if path in search.doctest_files], emit)
        self._search = search
        self._found = search.found()
        self._scores: dict[str, float] = {}
        self._positions: dict[str, int] = {}
        self._sighting = Sighting()
        self._shared_fixtures: dict[str, Sighting] = {}
        self._ignored: list[str] = []
        # The effort and the time at which each part of the session began.
        self._marks: dict[str, tuple[float, float]] = {}

    def pytest_configure(self, config: Any) -> None:
        # pytest does not apply these to files that it is given by name.
        ignored = [*(config.getoption("ignore") or ()), *(config.getoption("ignore_glob", None) or ())]
        self._ignored = [os.path.relpath(path, tree_root()) for path in ignored]

    def seconds_to_load(self, path: str) -> float:
        if any(fnmatch(path, pattern) or path.startswith(pattern + "/") for pattern in self._ignored):
            return 0
        if path not in self.doctest_files and self._spent("loading") > LOADING_EFFORT:
            return 0
        return (self._search.deadline - monotonic()) * 0.75

    def choose_cases(self, ids: list[str]) -> list[int]:
        return spread(len(ids), CASES_PER_TEST)

    def arrange(self, items: list[Any]) -> list[Any]:
        search = self._search
        by_file = {path: search.relevance.of_definitions(search.texts[path]) for path in self.test_files}
        cases: Counter[str] = Counter()
        keys = {}
        for position, item in enumerate(items):
            test = read_id(item)
            if is_doctest(test):
                documented = item.dtest.name.rpartition(".")[2]
                words = words_in("\n".join(example.source for example in item.dtest.examples))
                score = search.relevance.of_words({documented, *words})
            else:
                score = _score(by_file.get(find_file(test), {}), item)
            self._scores[test], self._positions[test] = score, position
            cases[strip_case(test)] += 1
            # A few cases of every likely test come before the further cases of any.
            keys[test] = (-score / (1 + cases[strip_case(test)] // 4), -search.scores.get(find_file(test), 0), position)
        waiting = {read_id(item): item for item in items if read_id(item) not in search.progress.results}
        return [waiting[test] for test in sorted(waiting, key=keys.__getitem__)]

    def seconds_to_run(self, item: Any) -> float:
        self._sighting = Sighting()
        left = self._search.deadline - monotonic()
        if not self._found:
            return min(left, SECONDS_FOR_FIRST_TEST)
        enough = self._found >= MOST_TESTS or (self._spent("running") > RUNNING_EFFORT and self._found >= FEW_TESTS)
        if enough or (not self._scores[read_id(item)] and self._spent("unranked") > UNRANKED_EFFORT):
            return 0
        return min(left, SECONDS_PER_TEST)

    def details(self, item: Any) -> Event:
        test, seen = read_id(item), self._sighting
        inherited = (self._shared_fixtures.get(name) for name in getattr(item, "fixturenames", ()))
        seen = seen if seen.reached else next(filter(None, inherited), seen)
        likely = self._scores[test] > 0 or self._search.scores.get(find_file(test), 0) >= 0.5
        details = {
            "covered": seen.covered or (self._search.native and likely),
            "reached": seen.reached is not None,
            "distance": [not (seen.reached and seen.reached["direct"]), -self._scores[test], seen.depth],
            "position": self._positions[test],
        }
        self._found += self._search.is_find({"outcome": self.outcome(), **details})
        return details

    @contextmanager
    def around_phase(self) -> Iterator[None]:
        with self._search.watch.observe(self._sighting), super().around_phase():
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """What a class's or module's set-up reaches counts for every test that shares it, not just the first."""
        before = self._sighting.reached
        yield
        if fixturedef.scope != "function" and self._sighting.reached is not before:
            self._shared_fixtures[fixturedef.argname] = self._sighting

    def _spent(self, part: str) -> float:
        began, began_at = self._marks.setdefault(part, (effort(), monotonic()))
        # Tests that sleep or wait for other processes take no processor time.
        return max(effort() - began, (monotonic() - began_at) / 4)


def _score(scores: dict[tuple[str, str], float], item: Any) -> float:
    name = item.name.partition("[")[0]
    owners = [owner.__name__ for owner in item.cls.__mro__] if getattr(item, "cls", None) else [""]
    return max(scores.get((owner, member), 0.0) for owner in owners for member in (name, ""))
