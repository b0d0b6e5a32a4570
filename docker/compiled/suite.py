"""Finds and runs tests, each in a process of its own: `STEP REQUEST [REPLY]`."""

from __future__ import annotations

import sys

from .building import Request, dispatch
from .targets import Deadline, Ran, Target, likeness, targets_of

# Of the search's time.
ONE_TEST_SHARE, PASSING_SHARE = 0.15, 0.7
ENOUGH_REACHING = 10
LOGGED_FAILURES, LOGGED_CHARACTERS = 20, 2000


def main(arguments: list[str]) -> None:
    if arguments[0] == "show":
        dispatch(arguments[:2], {"show": lambda request: show(request, arguments[2:])})
    else:
        dispatch(arguments, {"find": find, "run": run})


def passes(target: Target, name: str, ran: Ran) -> bool:
    return ran.status == 0 and bool(target.language.passed(name, ran.output))


def describe(failures: list[tuple[str, Ran]]) -> str:
    return "\n".join(
        f"--- {test} did not pass\n{ran.output[-LOGGED_CHARACTERS:]}" for test, ran in failures[:LOGGED_FAILURES]
    )


def find(request: Request) -> object:
    seconds = request["seconds"]
    deadline = Deadline(seconds)
    listed, unloadable, failures = [], [], []
    for target in targets_of(request, "tests"):
        ran = target.run(target.language.list_tests())
        listed += [(target, name) for name in target.language.tests_in(ran.output)]
        if ran.status != 0:
            unloadable.append(target.name)
            failures.append((target.name, ran))
    listed.sort(key=lambda test: -likeness(test[1], request))

    passing: list[tuple[Target, str]] = []
    count = 0
    for target, name in listed:
        if passing and deadline.left() < (1 - PASSING_SHARE) * seconds:
            break
        ran = target.run(target.language.run_test(name), max(1.0, ONE_TEST_SHARE * seconds))
        count += 1
        if passes(target, name, ran):
            passing.append((target, name))
        else:
            failures.append((f"{target.name}::{name}", ran))
        if not deadline.left():
            break

    reaching: list[str] = []
    for target, name in passing:
        if len(reaching) >= ENOUGH_REACHING or (reaching and not deadline.left()):
            break
        if target.reaches(target.language.run_test(name), seconds, marks=False):
            reaching.append(f"{target.name}::{name}")
    covering = sorted(f"{target.name}::{name}" for target, name in passing)
    return {
        "ran": count,
        "unloadable": unloadable,
        "covering": covering,
        "reaching": reaching,
        "log": describe(failures),
    }


def run(request: Request) -> Request:
    deadline = Deadline(request["seconds"])
    targets = {target.name: target for target in targets_of(request, "tests")}
    passed, failures = [], []
    for test in request["tests"]:
        label, _, name = test.partition("::")
        target = targets.get(label)
        ran = Ran(1, "Its binary was not built.")
        if target:
            ran = target.run(target.language.run_test(name), deadline.left())
        if target and passes(target, name, ran):
            passed.append(test)
        else:
            failures.append((test, ran))
        if ran.status is None:
            return {"passed": passed, "timedOut": True, "log": describe(failures)}
    return {"passed": passed, "timedOut": False, "log": describe(failures)}


def show(request: Request, texts: list[str]) -> None:
    """For a solver, who may choose tests by parts of their ids."""
    if texts:
        request["tests"] = [test for test in request["tests"] if any(text in test for text in texts)]
        if not request["tests"]:
            sys.exit("No test's id holds that text.")
    result = run(request)
    print(f"{result['log']}\n{len(result['passed'])} of {len(request['tests'])} tests passed.".strip())
    sys.exit(len(result["passed"]) < len(request["tests"]))
