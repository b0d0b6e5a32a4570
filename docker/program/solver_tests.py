"""Runs a task's tests as scoring will, and says how they went: `REQUEST [--list] [TEXT...]`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from .suite import run_tests


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="perfmine-test", description="Runs the tests on the last perfmine-rebuild.")
    parser.add_argument("text", nargs="*", help="only the tests whose name holds any of these")
    parser.add_argument("--list", action="store_true", help="print their names instead")
    options = parser.parse_args(arguments[1:])
    request = json.loads(Path(arguments[0]).read_bytes())
    tests = [test for test in request["tests"] if any(text in test for text in options.text or [""])]
    if request["tests"] and not tests:
        sys.exit("No test's name holds that text. --list prints them.")
    if options.list or not tests:
        print("\n".join(tests) or "This task has no tests.")
        return
    reply = run_tests({**request, "tests": tests})
    passed = sum(reply["results"].get(test, False) for test in tests)
    late = f" The limit of {request['seconds']:g} s was reached." if reply["timed_out"] else ""
    print(f"{passed} of {len(tests)} tests passed.{late}")
    sys.exit(0 if passed == len(tests) else 1)
