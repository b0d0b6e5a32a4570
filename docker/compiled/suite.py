"""Finds and runs tests, each in a process of its own: `STEP REQUEST [REPLY]`."""

from __future__ import annotations

import time
from typing import Any

from common.suite_reply import describe_failure, make_reply

from .building import Request, dispatch
from .targets import Deadline, Ran, Target, likeness, read_targets

# Of the search's time.
ONE_TEST_SHARE, PASSING_SHARE = 0.15, 0.7
ENOUGH_REACHING = 10
LOGGED_FAILURES, LOGGED_CHARACTERS = 20, 2000
# A runner has a `main` of its own, which may take no options. So it is one test, and only its exit status tells.
RUNNER_TEST = "main"


def main(arguments: list[str]) -> None:
    dispatch(arguments, {"find": find, "check": check})


def list_tests(target: Target) -> tuple[list[str], Ran]:
    if "runner" in target.kinds:
        return [RUNNER_TEST], Ran(0, "")
    ran = target.run(target.language.list_tests())
    return target.language.tests_in(ran.output), ran


def select(target: Target, name: str) -> list[str]:
    return [] if "runner" in target.kinds else list(target.language.run_test(name))


def passes(target: Target, name: str, ran: Ran) -> bool:
    return ran.status == 0 and ("runner" in target.kinds or bool(target.language.passed(name, ran.output)))


def describe(failures: list[tuple[str, Ran]]) -> str:
    return "\n".join(
        f"--- {test} did not pass\n{ran.output[-LOGGED_CHARACTERS:]}" for test, ran in failures[:LOGGED_FAILURES]
    )


def find(request: Request) -> object:
    seconds = request["seconds"]
    deadline = Deadline(seconds)
    listed, unloadable, failures = [], [], []
    for target in read_targets(request, "tests"):
        names, ran = list_tests(target)
        listed += [(target, name) for name in names]
        if ran.status != 0:
            unloadable.append(target.name)
            failures.append((target.name, ran))
    listed.sort(key=lambda test: -likeness(test[1], request))

    passing: list[tuple[Target, str]] = []
    count = 0
    for target, name in listed:
        if passing and deadline.left() < (1 - PASSING_SHARE) * seconds:
            break
        ran = target.run(select(target, name), max(1.0, ONE_TEST_SHARE * seconds))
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
        if target.reaches(select(target, name), seconds, marks=False):
            reaching.append(f"{target.name}::{name}")
    covering = sorted(f"{target.name}::{name}" for target, name in passing)
    return {
        "ran": count,
        "unloadable": unloadable,
        "covering": covering,
        "reaching": reaching,
        "log": describe(failures),
    }


def check(request: Request) -> Request:
    """Every test that the build has, as src/ecosystems/suite.ts asks."""
    [file] = request["files"]
    deadline = Deadline(request["seconds"])
    targets = {target.name: target for target in read_targets(request, "tests")}
    tests = file.get("only")
    if tests is None:
        tests = [f"{target.name}::{name}" for target in targets.values() for name in list_tests(target)[0]]
    passed: dict[str, float] = {}
    failed: list[dict[str, Any]] = []
    for test in tests[: file.get("first")]:
        label, _, name = test.partition("::")
        if label not in targets or test in request["left_out"]:
            continue
        if not deadline.left():
            return make_reply(file["name"], passed, failed, "time")
        if sum(passed.values()) >= request.get("budget", float("inf")):
            return make_reply(file["name"], passed, failed, "budget")
        target, began = targets[label], time.monotonic()
        ran = target.run(select(target, name), min(request["test_seconds"], deadline.left()))
        if passes(target, name, ran):
            passed[test] = time.monotonic() - began
        else:
            failed.append(describe_failure(test, ran.output, ran.status is None, time.monotonic() - began))
        if len(failed) > file.get("failures", len(failed)):
            return make_reply(file["name"], passed, failed, "failure")
    return make_reply(file["name"], passed, failed, "done")
