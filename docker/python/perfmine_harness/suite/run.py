"""Runs given tests. The process that writes the reply loads none of the repository's code."""

from __future__ import annotations

from time import monotonic
from typing import Any, Iterator

import pytest

from ..exchange import read_json, write_json
from ..limits import Emit
from .examples import base_examples
from .ids import find_file
from .optional_names import allow_absent
from .progress import Progress
from .session import ChosenTests

# One test may take this share of the whole time, so that the others still run after a hang.
TEST_SHARE = 1 / 3


class BaseExamples:
    """A pytest plugin. `originals` has the base's text of the files with doctests."""

    def __init__(self, originals: dict[str, str]) -> None:
        self._originals = originals

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        name = collector.nodeid
        with base_examples(name, self._originals.get(name) if "Doctest" in type(collector).__name__ else None):
            yield


def main(arguments: list[str]) -> None:
    request = read_json(arguments[0])
    tests, seconds = request["tests"], request["seconds"]
    deadline = monotonic() + seconds
    progress = Progress()

    def session(files: list[str], emit: Emit) -> None:
        remaining = [test for test in tests if test not in progress.results and find_file(test) in files]
        allow_absent(request.get("optional_names", []))
        chosen = ChosenTests(remaining, emit, seconds * TEST_SHARE, deadline)
        chosen.start([BaseExamples(request["originals"])], request["test_args"])

    progress.follow(list(dict.fromkeys(map(find_file, tests))), session, deadline)
    outcomes = {test: progress.results.get(test, {}).get("outcome", "no result") for test in tests}
    for test, outcome in outcomes.items():
        if outcome != "passed":
            print(f"{outcome}: {test!a}")
    passed = [test for test, outcome in outcomes.items() if outcome == "passed"]
    timed_out = len(passed) < len(outcomes) and (progress.timed_out or monotonic() >= deadline)
    write_json(arguments[1], {"passed": passed, "timed_out": timed_out})
