"""Runs tests under the recorder, and replies with the scripts that are worth a trial."""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
from time import monotonic, process_time
from typing import Any, Iterator, NamedTuple

import pytest

from ..exchange import read_json, tree_root, write_json
from ..limits import Emit, Event, worker_events
from ..suite.ids import find_file, strip_case
from ..suite.overlay import in_copy
from ..suite.session import read_id
from ..watch import Watch
from .bodies import body_script
from .commit_tests import CommitTests, RecordedTests, WholeFiles, name_origin
from .definitions import DefiningRecorder, DefiningRewriter
from .drafts import Catalogue
from .growth.texts import Cut
from .instrument import install
from .recorder import Recorder
from .slicing import slice_programs
from .terms import Program, Step, Unwritable

# The rest of the time is for writing scripts.
TESTS_SHARE = 0.75
ONE_TEST_SHARE = 0.1
WIDE_TEST_SHARE = 0.25
MAX_PROGRAMS_PER_TEST = 150
MAX_BODIES = 6


def main(arguments: list[str]) -> None:
    """`seconds` is processor time, so that a busy machine records the same calls. `wall_seconds` bounds waiting.

    With `counting_seconds`, the only scripts are those of growth/quadratic.py.
    """
    request = read_json(arguments[0])
    deadline = monotonic() + 1.5 * request["wall_seconds"]
    # Scripts come one by one, so that a crash or a hang loses only the rest.
    events: dict[str, list[Event]] = collections.defaultdict(list)
    own = CommitTests(request["edits"])
    with in_copy(own.files) if own.files else contextlib.nullcontext():
        for event in worker_events(lambda emit: _record(request, own, emit), deadline):
            events[event.pop("event")].append(event)
    reply = {
        "summary": next(iter(events["summary"]), None),
        "exact": events["exact"],
        "bodies": events["body"],
        "grown": sorted(events["grown"], key=lambda draft: draft["turn"]),
    }
    write_json(arguments[1], reply)


class _Sliced(NamedTuple):
    origin: str
    steps: list[Step]
    programs: list[Program | Unwritable]
    # How much was known of open orders by then.
    learnt: int


class _Collector:
    """A pytest plugin."""

    def __init__(self, recorder: Recorder, own: CommitTests, seconds: float) -> None:
        self._seconds = seconds
        self._recorder = recorder
        self._own = own
        self._own_tests: set[str] = set()
        self._catalogue = Catalogue(recorder.aliases, self._own_tests)
        self._tests: list[_Sliced] = []
        self._unwritten: list[tuple[float, Any]] = []
        self.left_out: collections.Counter[str] = collections.Counter()

    def pytest_collectreport(self) -> None:
        self._recorder.take_steps()

    def pytest_runtest_logstart(self) -> None:
        if process_time() > self._seconds and len(self._catalogue):
            pytest.exit("The time for recording is up.")

    def pytest_runtest_teardown(self, item: Any) -> None:
        steps = self._recorder.take_steps()
        origin = name_origin(item)
        if self._own.has(read_id(item)):
            self._own_tests.add(origin)
        programs = self._slice(steps, origin)
        self._tests.append(_Sliced(origin, steps, programs, len(self._recorder.orders.learnt)))
        for program in programs:
            if isinstance(program, Unwritable):
                self.left_out[program.reason] += 1
            else:
                self._catalogue.add(program)
        # A body is read from the base's tree.
        if origin not in self._own_tests and all(isinstance(program, Unwritable) for program in programs):
            self._unwritten.append((sum(step.seconds for step in steps), item))

    def catalogue(self) -> Catalogue:
        """A test is sliced again if a later one showed that the order of one of its results is open."""
        learnt = self._recorder.orders.learnt
        stale = [not {step.api for step in test.steps}.isdisjoint(learnt[test.learnt :]) for test in self._tests]
        if not any(stale):
            return self._catalogue
        catalogue = Catalogue(self._recorder.aliases, self._own_tests)
        for test, is_stale in zip(self._tests, stale):
            for program in self._slice(test.steps, test.origin) if is_stale else test.programs:
                if isinstance(program, Program):
                    catalogue.add(program)
        return catalogue

    def _slice(self, steps: list[Step], origin: str) -> list[Program | Unwritable]:
        return list(itertools.islice(slice_programs(steps, origin, self._recorder.orders), MAX_PROGRAMS_PER_TEST))

    def bodies(self) -> Iterator[dict[str, str]]:
        """Of the tests that gave no program, the longest, since a body is never repeated."""
        items = [item for _, item in sorted(self._unwritten, key=lambda entry: -entry[0])]
        for item in items[:MAX_BODIES]:
            code = body_script(item)
            if code:
                yield {"api": item.name.partition("[")[0], "origin": read_id(item), "code": code}


def _record(request: dict[str, Any], own: CommitTests, emit: Emit) -> None:
    watch = Watch(request["changed"])
    recorder = DefiningRecorder(watch)
    collector = _Collector(recorder, own, request["seconds"] * TESTS_SHARE)
    names = {strip_case(test).rpartition("::")[2] for test in request["tests"]}
    is_wide = request["whole_files"]
    whole = {*own.names, *map(find_file, request["tests"] if is_wide else ())}
    install(recorder, names, DefiningRewriter, {os.path.join(tree_root(), path) for path in whole})
    wall_seconds = request["wall_seconds"]
    events: list[Event] = []
    # A test's first calls show what it does, and the others need their time.
    per_test = WIDE_TEST_SHARE * request["seconds"] if is_wide else ONE_TEST_SHARE * wall_seconds
    session = WholeFiles if is_wide else RecordedTests
    tests = session(request["tests"], own, events.append, per_test, monotonic() + wall_seconds)
    # Showing where a test was interrupted would take longer than the test had.
    tests.start([collector], ["--tb=no"] * is_wide + request["test_args"])
    catalogue = collector.catalogue()
    ran = sum(event["event"] == "result" for event in events)
    shown = [Cut("shown", **each) for each in request["repeats"]]
    is_counting = "counting_seconds" in request
    for draft in catalogue.quadratic(request["counting_seconds"], shown, watch, own.files) if is_counting else ():
        emit({"event": "grown", **draft})
    counts = {"tests": ran, "calls": len(catalogue), "left_out": collector.left_out}
    emit({"event": "summary", **counts, "has_texts": catalogue.has_texts()})
    if is_counting:
        return
    for draft in catalogue.exact():
        emit({"event": "exact", **draft})
    for draft in collector.bodies():
        emit({"event": "body", **draft})
    for draft in catalogue.grown(request["seconds"] * (1 - TESTS_SHARE), shown) if request["grow"] else ():
        emit({"event": "grown", **draft})
