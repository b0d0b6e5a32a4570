"""Answers the calls of probes: `SETTING REQUEST REPLY`. src/ecosystems/probes.ts describes calls and answers.

A call is one sample with no clock, in a process of its own. Its input is the case and the seed that `setup` gets.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import resource
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Any

from program import command
from program.workload import WorkloadError
from supervision.processes import kill
from supervision.programs import NotCompiled, Programs

from . import sample
from .report import read_report

INPUT = re.compile(r"case (\d+)\b.*, seed (\d+)", re.DOTALL)
# A size of 0 may wrap around, and the call then takes memory or writes without end.
LIMITS = {resource.RLIMIT_DATA: 4 << 30, resource.RLIMIT_FSIZE: 64 << 20, resource.RLIMIT_CORE: 0}
MAX_REPORT_BYTES = 1 << 20
# A call that uses no processor is ended after this many times its limit.
WAITING_FACTOR = 10


class Unfinished(Exception):
    """Its message is the answer's `detail`."""


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[1]).read_bytes())
    # New memory is all zeros in a fresh process. Filling it shows the code that relies on that, on either side.
    os.environ["GLIBC_TUNABLES"] = f"glibc.malloc.tcache_count=0:glibc.malloc.perturb={1 + request['variant'] % 254}"
    caller = Caller(arguments[0], request)
    budget = request["budget_seconds"]
    answers = [
        caller.answer(call) if budget is None or caller.spent < budget else {"status": "skipped"}
        for call in request["calls"]
    ]
    Path(arguments[2]).write_text(json.dumps(answers), "utf-8")


class Caller:
    def __init__(self, setting: str, request: dict[str, Any]) -> None:
        self._setting = setting
        self._probes: list[dict[str, Any]] = request["probes"]
        self._programs = Programs(request["compiler"])
        self._seconds = int(request["call_seconds"]) + 1
        self._not_compiled: dict[str, str] = {}
        self.spent = 0.0

    def answer(self, call: dict[str, Any]) -> dict[str, Any]:
        try:
            index, seed = _read_input(call["input"]) if "input" in call else (call["index"], call["seed"])
            report, seconds = self._take(self._probes[call["probe"]], {"case": index, "seed": seed})
        except Unfinished as error:
            return {"status": "unfinished", "detail": str(error)}
        params = "".join(f", {name}={value}" for name, value in report["cases"][index].items())
        given = {"kind": "seed", "text": f"case {index}{params}, seed {seed}"}
        return {"status": "returned", "seconds": seconds, "input": given, "outputs": report["outputs"], "effects": []}

    def _compile(self, probe: dict[str, Any]) -> str:
        """The program stays for later requests. A failure does not, since the machine may have caused it."""
        folder = Path(probe["build_folder"])
        if not (folder / "compiled").exists() and folder.name not in self._not_compiled:
            _write_files(folder, probe["files"])
            try:
                self._programs.compile(probe, str(folder), dict(os.environ))
                (folder / "compiled").touch()
            except NotCompiled as error:
                self._not_compiled[folder.name] = _last_line(error.log) or "its compiler was ended"
        if folder.name in self._not_compiled:
            raise Unfinished(self._not_compiled[folder.name])
        return str(folder / "program")

    def _take(self, probe: dict[str, Any], secret: dict[str, int]) -> tuple[dict[str, Any], float]:
        program = {"program": self._compile(probe)} if self._programs.is_needed(probe) else {}
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            marks, report, log = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            # Each datagram is read by itself, so the answers to all four marks can wait there.
            ours, answers = map(stack.enter_context, socket.socketpair(type=socket.SOCK_DGRAM))
            for text in (json.dumps(secret), ".", ".", "."):
                ours.send(text.encode())
            pipes = [marks.fileno(), answers.fileno(), report.fileno()]
            order = {"script": str(folder / "workload" / probe["script"]), "pipes": pipes, "fixed_input": False}
            _write_files(folder / "workload", probe["files"])
            _write_files(folder, {"request.json": json.dumps({**order, **program})})
            status, seconds = self._wait(command.in_child(lambda: self._become_sample(folder, log)))
            if status != 0:
                raise Unfinished(_explain(status, log))
            return _read_result(report, secret["case"]), seconds

    def _become_sample(self, folder: Path, log: IO[bytes]) -> int:
        os.setpgid(0, 0)
        for kind, most in {**LIMITS, resource.RLIMIT_CPU: self._seconds}.items():
            # The sandbox may have a lower one.
            with contextlib.suppress(ValueError):
                resource.setrlimit(kind, (most, most))
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
        (folder / "work").mkdir()
        os.chdir(folder / "work")
        try:
            sample.main([self._setting, str(folder / "request.json")])
        except SystemExit as ending:
            raise WorkloadError(ending.code if isinstance(ending.code, str) else "") from None
        return 0

    def _wait(self, pid: int) -> tuple[int, float]:
        """Its status as `wait` gives it, and its processor time."""
        start = time.monotonic()
        signal.signal(signal.SIGALRM, lambda *_: kill(pid))
        signal.alarm(WAITING_FACTOR * self._seconds)
        _, status, usage = os.wait4(pid, 0)
        signal.alarm(0)
        kill(-pid)
        seconds = usage.ru_utime + usage.ru_stime
        self.spent += max(seconds, (time.monotonic() - start) / WAITING_FACTOR)
        return status, seconds


def _read_input(value: Any) -> tuple[int, int]:
    found = INPUT.fullmatch(value.get("text", "")) if isinstance(value, dict) else None
    if not found:
        raise Unfinished("its input names no case and seed")
    return int(found[1]), int(found[2])


def _write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = folder / name
        if ".." in Path(name).parts or Path(name).is_absolute():
            sys.exit(f"A probe's file cannot be named {name}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def _read_result(report: IO[bytes], index: int) -> dict[str, Any]:
    if report.seek(0, os.SEEK_END) > MAX_REPORT_BYTES:
        raise Unfinished("its result is too large")
    report.seek(0)
    # The tree's code could write to the report.
    with contextlib.suppress(ValueError, LookupError, TypeError):
        found: dict[str, Any] = read_report(report.read())
        if "outputs" in found and isinstance(found["cases"][index], dict):
            return found
    raise Unfinished("it ended without a whole result")


def _explain(status: int, log: IO[bytes]) -> str:
    if not os.WIFSIGNALED(status):
        log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
        return _last_line(log.read().decode("utf-8", "replace")) or f"it exited with status {os.WEXITSTATUS(status)}"
    number = os.WTERMSIG(status)
    return "it ran out of time or memory" if number == signal.SIGKILL else f"it was ended by signal {number}"


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]
