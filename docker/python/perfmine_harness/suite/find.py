"""Finds the tests that cover a change, and chooses those that a task will keep."""

from __future__ import annotations

import ast
import base64
import doctest
from collections import Counter
from contextlib import suppress
from time import monotonic

from ..changes.outline import FUNCTIONS, parse
from ..exchange import read_json, write_json
from ..limits import Event
from .ids import examples_digest, find_file, is_doctest, strip_case
from .search import MOST_TESTS, Search

# A task's tests run at every scoring.
MOST_SECONDS = 4.0
# Tests that do not reach changed code fill the list only up to here.
MOST_SECONDS_WITH_OTHERS = 2.0
# A test file is likely to concern the change if it has this share of the best file's score.
LIKELY_SHARE = 0.5


def main(arguments: list[str]) -> None:
    request = read_json(arguments[0])
    search = Search(request, monotonic() + request["seconds"])
    search.run()
    results = list(search.progress.results.values())
    passed = _most_direct_first([result for result in results if result["outcome"] == "passed" and result["covered"]])

    tests = [result for result in passed if not is_doctest(result["id"])]
    doctests = [result for result in passed if is_doctest(result["id"]) and search.is_find(result)]
    # Any patch may edit a docstring in good faith, so a task relies on doctests only when it has nothing else.
    if not search.found(tests_only=True):
        expert = {path: _doctests_in(base64.b64decode(content)) for path, content in request["expert"].items()}
        tests = [*(result for result in doctests if _survives(result["id"], expert)), *tests]
    covering = _within_limits(tests)
    # The slow ones come last, so that they do not use up the time of whoever records them all.
    offered = {result["id"] for result in (*covering, *doctests)}
    reaching = sorted((result["id"] for result in passed if result["reached"]), key=lambda test: test not in offered)
    unreached = [] if covering else _unreached_in_time(search)
    if unreached:
        print(f"The time ran out before a test of {unreached[0]} had ended. See environment.test_seconds.")
    broken = unreached + _broken_files(search)
    likely = [path for path in broken if search.scores[path] >= max(search.scores.values()) * LIKELY_SHARE]
    # Once the change is reached, another recipe is worth its time only for a file that promises more.
    finds = [search.scores.get(find_file(result["id"]), 0.0) for result in tests if search.is_find(result)]
    reply = {
        "out_of_time": bool(unreached),
        # That unrelated tests run is no proof of a recipe.
        "ran": 0 if likely and not covering else sum(result["outcome"] != "skipped" for result in results),
        "unloadable": [path for path in broken if search.scores[path] > max(finds, default=-1.0)],
        "covering": [result["id"] for result in sorted(covering, key=lambda r: (find_file(r["id"]), r["position"]))],
        "reaching": reaching,
    }
    write_json(arguments[1], reply)


def _unreached_in_time(search: Search) -> list[str]:
    """The likeliest test file, if the time ran out before anything was learnt of it."""
    progress = search.progress
    if not search.scores or not (progress.timed_out or monotonic() >= search.deadline):
        return []
    known = {find_file(test) for test, result in progress.results.items() if result["outcome"] != "timed_out"}
    likeliest = max(search.scores, key=search.scores.__getitem__)
    return [] if likeliest in known | (progress.unloadable - progress.slow) else [likeliest]


def _broken_files(search: Search) -> list[str]:
    """Test files that did not load, or whose tests only fail, as they do for a missing plugin. The likeliest first."""
    outcomes = {(find_file(test), result["outcome"]) for test, result in search.progress.results.items()}
    failing = {path for path, outcome in outcomes if outcome == "failed" and (path, "passed") not in outcomes}
    broken = (search.progress.unloadable - search.progress.slow | failing) & search.texts.keys()
    return sorted(broken, key=lambda path: (-search.scores[path], path))


def _most_direct_first(results: list[Event]) -> list[Event]:
    """Among equally direct tests, every function has one case before any has two."""
    cases: Counter[tuple[str, bool]] = Counter()
    keys = {}
    for result in results:
        group = (strip_case(result["id"]), result["reached"])
        cases[group] += 1
        indirect, unlikely, depth = result["distance"]
        keys[result["id"]] = (not result["reached"], indirect, unlikely, cases[group], depth)
    return sorted(results, key=lambda result: keys[result["id"]])


def _within_limits(results: list[Event]) -> list[Event]:
    kept: list[Event] = []
    seconds = 0.0
    for result in results:
        limit = MOST_SECONDS if result["reached"] else MOST_SECONDS_WITH_OTHERS
        if len(kept) < MOST_TESTS and (not kept or seconds + result["seconds"] <= limit):
            kept.append(result)
            seconds += result["seconds"]
    return kept


def _doctests_in(source: bytes) -> set[str]:
    """How the ids of a module's doctests end: `name@digest`, or `@digest` for the module's own."""
    endings = set()
    for node in ast.walk(parse(source) or ast.Pass()):
        if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)):
            with suppress(ValueError):
                examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
                endings.add(f"{getattr(node, 'name', '')}@{examples_digest(examples)}")
    return endings


def _survives(test: str, expert: dict[str, set[str]]) -> bool:
    """Whether the expert still has the doctest, and a solver has no reason to remove what it documents."""
    ending = test.rpartition("::")[2].rpartition(".")[2]
    if ending.startswith("_") and not ending.startswith("__"):
        return False
    endings = expert.get(find_file(test))
    return endings is None or ending in endings or ending[ending.index("@") :] in endings
