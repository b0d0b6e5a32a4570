"""Runs a built tree's tests: `find|check REQUEST REPLY`."""

from __future__ import annotations

import contextlib
import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from common.suite_reply import describe_failure, make_reply

from .reports import find_reports, read_reports

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
# What a build generates to drive the tests. These name the tree by its absolute path.
DRIVERS = re.compile(r"(^|/)(Makefile\d*|libtool|config\.status|CMakeCache\.txt)$|\.(cmake|make|ninja|tcl)$")
# A start of ctest costs as much as many quick tests, so it runs them in batches of about this long.
BATCH_SECONDS = 1.0


def main(arguments: list[str]) -> None:
    name, request, reply = arguments
    step = check if name == "check" else find
    Path(reply).write_text(json.dumps(step(json.loads(Path(request).read_bytes()))))


def find(request: dict[str, Any]) -> dict[str, Any]:
    return {"results": run_tests(request, {}).results}


def check(request: dict[str, Any]) -> dict[str, Any]:
    """As src/ecosystems/suite.ts asks."""
    [file] = request["files"]
    suite = run_tests(request, file)
    results = {test: passes for test, passes in suite.results.items() if test not in request["left_out"]}
    passed = {test: suite.seconds[test] for test, passes in results.items() if passes}
    failed = [describe_failure(test, "", test in suite.late, 0) for test in results if test not in passed]
    return make_reply(file["name"], passed, failed, suite.ended)


def run_tests(request: dict[str, Any], file: dict[str, Any]) -> Suite:
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(request, Path(scratch).resolve())
        suite.run(file.get("only"), file.get("first"))
    return suite


class Suite:
    """Only ctest's tests can be chosen and cut short. Any other command is one test, beside those that it reports."""

    def __init__(self, request: dict[str, Any], scratch: Path) -> None:
        self._command: list[str] = request["command"]
        self._scratch = scratch
        self._tree = scratch / "repo"
        self._products: list[str] = json.loads(Path(request["home"], "products.json").read_bytes())
        self._env = {**os.environ, **request["env"]}
        self._copy(Path(request["tree"]))
        self._deadline = time.monotonic() + request["seconds"]
        self._budget: float = request.get("budget", math.inf)
        self.results: dict[str, bool] = {}
        self.seconds: dict[str, float] = {}
        #: The tests that the deadline stopped.
        self.late: set[str] = set()
        self.ended = "done"

    def run(self, wanted: list[str] | None, first: int | None) -> None:
        listings = [name for name in self._products if Path(name).name == "CTestTestfile.cmake"]
        if listings and not self._command:
            self._run_ctest(self._tree / Path(min(listings, key=len)).parent, wanted, first)
        elif command := self._command or self._make_command():
            self._run_command(command)

    def _copy(self, tree: Path) -> None:
        """Tests write where they run, and often compile there. Dates are kept, so that nothing is built again."""
        shutil.copytree(tree, self._tree, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for path in (self._tree / name for name in self._products if DRIVERS.search(name)):
            if path.is_file() and not path.is_symlink():
                status = path.stat()
                path.chmod(status.st_mode | 0o200)
                path.write_bytes(path.read_bytes().replace(os.fsencode(tree), os.fsencode(self._tree)))
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _make_command(self) -> list[str]:
        makefile = next((self._tree / name for name in MAKEFILES if (self._tree / name).is_file()), None)
        text = makefile.read_text(errors="replace") if makefile else ""
        rules = re.findall(r"^([^\s#:=][^\n#:=]*)::?(?!:?=)", text, re.MULTILINE)
        targets = {target for rule in rules for target in rule.split()}
        return next((["make", target] for target in ("check", "test", "tests") if target in targets), [])

    def _run_command(self, command: list[str]) -> None:
        """The status alone would not show that a patch's build files have left tests out."""
        for report in find_reports(self._tree):
            report.unlink()
        began = time.monotonic()
        succeeds = self._succeeds(command, self._tree)
        self._record({**read_reports(self._tree), shlex.join(command): succeeds}, began)

    def _run_ctest(self, folder: Path, wanted: list[str] | None, first: int | None) -> None:
        shown = subprocess.run(["ctest", "--show-only"], cwd=folder, env=self._env, stdout=subprocess.PIPE)
        if shown.returncode != 0:
            self.results["ctest"] = False
            return
        listed = re.findall(r"^ *Test +#(\d+): (.*)$", shown.stdout.decode("utf-8", "replace"), re.MULTILINE)
        waiting = [(number, name) for number, name in listed if wanted is None or name in wanted][:first]
        size = 1
        while waiting and self.ended == "done":
            if sum(self.seconds[test] for test, passes in self.results.items() if passes) >= self._budget:
                self.ended = "budget"
                return
            batch, waiting, began = dict(waiting[:size]), waiting[size:], time.monotonic()
            self._record(self._run_batch(folder, batch), began)
            size = max(1, int(size * min(4, BATCH_SECONDS / (time.monotonic() - began))))

    def _run_batch(self, folder: Path, names: dict[str, str]) -> dict[str, bool]:
        report = self._scratch / "report.xml"
        report.unlink(missing_ok=True)
        # By number, since a pattern of many names would pass the limit of CMake's regular expressions.
        chosen = ["--tests-information", ",".join(["0", "0", "0", *names])]
        self._succeeds(["ctest", "--output-on-failure", "--output-junit", str(report), *chosen], folder)
        try:
            cases = list(ElementTree.parse(report).iter("testcase"))
        except (OSError, ElementTree.ParseError):
            return dict.fromkeys(names.values(), False)
        failed = {case.get("name") for case in cases if case.get("status") != "run"}
        return {case.get("name", ""): case.get("name") not in failed for case in cases}

    def _record(self, results: dict[str, bool], began: float) -> None:
        """Tests that ran together share their time."""
        share = (time.monotonic() - began) / max(1, len(results))
        for test, passes in results.items():
            self.results[test] = passes and self.results.get(test, True)
            self.seconds[test] = self.seconds.get(test, 0) + share
        if self.ended == "time":
            self.late.update(results)

    def _succeeds(self, command: list[str], cwd: Path) -> bool:
        try:
            process = subprocess.Popen(
                command, cwd=cwd, env=self._env, stdin=subprocess.DEVNULL, start_new_session=True
            )
        except OSError as error:
            print(error)
            return False
        try:
            return process.wait(max(0, self._deadline - time.monotonic())) == 0
        except subprocess.TimeoutExpired:
            self.ended = "time"
            return False
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
