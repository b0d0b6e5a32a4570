"""Answers perfmine. The first line sets up a `Supervisor`, and each later one asks for a sample or its outputs."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import importlib
import io
import json
import os
import sys
import time
from typing import Any, NamedTuple

from .clock import READ_BYTES, Clock
from .core_wait import CoreWait, Usage
from .helper import Gone, Helper
from .launch import Forked, Pipes, Process, Started, Template, Templates
from .leftovers import Places
from .processes import Spoiled, end_orphans, pin, take_charge, traits
from .programs import NotCompiled, Programs, write_program
from .user_isolation import ISOLATION

# What a call may spend on anything but its first thread, and still count as that alone.
SLACK_SHARE, SLACK_SECONDS = 0.05, 0.000_3
LARGE_OUTPUT_BYTES = 4 << 10
F_SETPIPE_SZ = 1031
# Sides that share a core are all in memory at once.
MAX_SHARED_RESIDENT_KIB = 1 << 20


def main() -> None:
    take_charge()
    supervisor = Supervisor(json.loads(sys.stdin.buffer.readline()))
    print("{}", flush=True)
    try:
        while line := sys.stdin.buffer.readline():
            try:
                reply = supervisor.answer(json.loads(line))
            except Spoiled as error:
                reply = {"spoiled": str(error)}
            print(json.dumps(reply), flush=True)
    finally:
        end_orphans(())


class Supervisor:
    def __init__(self, settings: dict[str, Any]) -> None:
        pin(settings["cores"])
        self._settings = settings
        scratch = os.path.realpath(settings["scratch"])
        self._places = Places(scratch, settings["contained"])
        self._workload, self._work, self._order = (
            os.path.join(scratch, "sample", name) for name in ("workload", "work", "request.json")
        )
        self._env = {**os.environ, **settings["env"], "HOME": self._work, "TMPDIR": self._work}
        self._templates = Templates()
        self._programs = Programs(settings.get("compiler"))
        self._reader: Helper | None = None
        self._traits = traits(os.getpid())
        # The latest report whose outputs were only hashed, by that hash.
        self._unread: dict[str, bytearray] = {}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if "read" in request:
            report = self._unread.get(request["read"])
            return {"result": report and self._read(report, request["timeout_seconds"])}
        if not request["sample"].get("skip_outputs"):
            self._unread.clear()
        template = self._template_for(request)
        reply = self._attempt(request, template)
        if template and reply["exit_code"] and not reply["prepared"]:
            # The imports may be of a kind that does not survive a fork.
            reply = self._attempt(request, None)
            if reply["prepared"]:
                self._templates.refuse(request["preload"])
        return reply

    def _template_for(self, request: dict[str, Any]) -> Template | None:
        preload, command = request.get("preload"), self._settings.get("template")
        if not preload or not command or sys.platform != "linux":
            return None
        known = self._templates.running.get(preload)
        if known and not known.is_worn():
            return known
        os.makedirs(self._work)
        template = self._templates.find(preload, command, self._work, self._env, request["timeout_seconds"])
        self._end_orphans()
        self._places.clear()
        return template

    def _attempt(self, request: dict[str, Any], template: Template | None) -> dict[str, Any]:
        os.makedirs(self._work)
        try:
            try:
                request = self._lay_out(request)
            except NotCompiled as error:
                return {"exit_code": error.status, "prepared": False, "spans": None, "log": error.log, "result": None}
            except (ValueError, NotADirectoryError, IsADirectoryError, FileExistsError) as error:
                return {"exit_code": 1, "prepared": False, "spans": None, "log": str(error), "result": None}
            reply, report = self._take(request, template)
            if not all(helper.is_intact() for helper in self._helpers()) or traits(os.getpid()) != self._traits:
                raise Spoiled("it interfered with the processes that supervise it")
        except (OSError, Gone) as error:
            if traits(os.getpid()) != self._traits or not all(helper.is_intact() for helper in self._helpers()):
                raise Spoiled("it interfered with the processes that supervise it") from error
            raise
        finally:
            # Before the reply, so that it does not share the core with another side's sample.
            self._places.clear()
        parts = request.get("hash_outputs") and self._settings.get("reader") and hash_large_outputs(report)
        if parts:
            reply["digest"] = parts.digest
            self._unread = {parts.digest: report}
        return {**reply, "result": self._read(parts.rest if parts else report, request["timeout_seconds"])}

    def _lay_out(self, request: dict[str, Any]) -> dict[str, Any]:
        """Gives the request, whose sample is told where the `program` of a compiled script is."""
        lay_out(self._workload, request["files"])
        if not self._programs.is_needed(request):
            return request
        program = self._programs.find(request)
        if program is not None:
            return {**request, "sample": {**request["sample"], "program": write_program(self._workload, program)}}
        try:
            self._programs.compile(request, self._workload, self._env)
        finally:
            self._end_orphans()
        self._places.clear()
        os.makedirs(self._work)
        return self._lay_out(request)

    def _take(self, request: dict[str, Any], template: Template | None) -> tuple[dict[str, Any], bytearray]:
        marks, acks, report, log = (os.pipe() for _ in range(4))
        ours, theirs = Pipes(marks[0], acks[1], report[0], log[0]), Pipes(marks[1], acks[0], report[1], log[1])
        os.set_blocking(ours.acks, False)
        with contextlib.suppress(OSError):
            fcntl.fcntl(ours.report, F_SETPIPE_SZ, READ_BYTES)
        order = {**request["sample"], "script": os.path.join(self._workload, request["script"])}
        with open(self._order, "w", encoding="utf-8") as file:
            file.write(json.dumps({**order, "pipes": theirs[:3]}))
        memory = order.get("memory")
        gauges = None if memory is None else importlib.import_module("gauge")

        in_container = self._settings["contained"] or ISOLATION is not None
        core_wait = CoreWait(self._settings["cores"], in_container, is_alone=ISOLATION is None)
        process: Process
        if template:
            process = Forked(template, self._order, theirs)
        else:
            hashing = {"PYTHONHASHSEED": str(request["hash_seed"])} if "hash_seed" in request else {}
            process = Started([*self._settings["command"], self._order], self._work, {**self._env, **hashing}, theirs)
        try:
            for descriptor in theirs:
                os.close(descriptor)
            gauge = gauges and gauges.Gauge(process.pid, memory)
            hold = wait_for_start if request.get("hold") else None
            clock = Clock(process, ours, json.dumps(request["secret"]).encode(), core_wait, gauge, hold)
            in_time = clock.follow(request["timeout_seconds"])
        finally:
            status, processor_seconds, may_have_orphans, resident_kib = process.end()
            for descriptor in ours:
                os.close(descriptor)
        orphans_seconds = 0.0
        if may_have_orphans:
            if template:
                # It has adopted them, and they pass to this process when it ends.
                self._templates.discard(request["preload"])
            orphans_seconds = self._end_orphans()

        # Outside a container, nothing tells when a child that outlived the sample did its work.
        without_waits = in_container or not orphans_seconds
        spans, usage = clock.spans(without_waits), clock.call_usage() if without_waits else None
        if spans:
            # Its exit, and work on further cores, show in processor time alone.
            worked = (processor_seconds + orphans_seconds) / self._settings["cores"]
            spans["untimed"] = max(spans.pop("whole"), worked) - spans["timed"]
        may_share = resident_kib <= MAX_SHARED_RESIDENT_KIB and not clock.unknown
        exit_code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        fault = f"\nThe sample was ended because {clock.fault}." if clock.fault else ""
        return {
            "exit_code": (1 if fault else exit_code) if in_time else None,
            "prepared": "P" in clock.marks,
            "spans": spans,
            "core_use": spans and usage and self._describe_use(spans["timed"], usage, may_share),
            "log": clock.log.decode("utf-8", "replace") + fault,
            "outside": gauge.report() if gauge and spans else None,
        }, clock.report

    def _describe_use(self, timed: float, usage: Usage, may_share: bool) -> dict[str, Any]:
        slack = SLACK_SHARE * usage.tree + SLACK_SECONDS
        return {
            "waited": max(0.0, usage.waited),
            "slept": max(0.0, timed - usage.tree),
            "isWhole": usage.ended <= slack,
            # Where sandboxes share a container, its processor time would count the other side's too.
            "canShare": may_share and self._settings["cores"] == 1 and not ISOLATION and timed <= usage.first + slack,
        }

    def _read(self, report: bytearray, seconds: float) -> Any:
        deadline = time.perf_counter() + seconds
        try:
            if not self._settings.get("reader"):
                return json.loads(report or "null", parse_constant=str)
            self._reader = self._reader or Helper(self._settings["reader"], "/", self._env)
            header = {"bytes": len(report), "trusted": self._settings["trusted"]}
            self._reader.send(json.dumps(header).encode() + b"\n" + report, deadline)
            return json.loads(self._reader.receive(deadline), parse_constant=str)
        except (Gone, ValueError):
            if self._reader:
                self._reader.close()
            self._reader = None
            return {"error": "Its outputs could not be read."}

    def _helpers(self) -> list[Helper]:
        return [*self._templates.running.values(), *([self._reader] if self._reader else [])]

    def _end_orphans(self) -> float:
        return end_orphans({helper.pid for helper in self._helpers()})


def wait_for_start() -> None:
    """Perfmine answers before the request's own reply."""
    print(json.dumps({"held": True}), flush=True)
    if not sys.stdin.buffer.readline():
        sys.exit("perfmine has gone")


class HashedReport(NamedTuple):
    digest: str
    # The report, with no outputs.
    rest: bytearray


def hash_large_outputs(report: bytearray) -> HashedReport | None:
    """Reading large outputs takes longer than most calls, and the other sides usually send the very same bytes."""
    lines = io.BytesIO(report)
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        while line := lines.readline():
            entry = json.loads(line)
            if isinstance(entry, dict) and "sizes" in entry:
                end = lines.tell()
                if len(report) - end <= LARGE_OUTPUT_BYTES:
                    break
                digest = hashlib.sha256(json.dumps(entry["sizes"]).encode() + b"\n" + lines.read()).hexdigest()
                rest = report[: end - len(line)] + json.dumps({**entry, "sizes": {}}).encode() + b"\n"
                return HashedReport(digest, rest)
    return None


def lay_out(directory: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = os.path.normpath(os.path.join(directory, name))
        if not path.startswith(directory + os.sep):
            raise ValueError(f"the file {name!r} would lie outside its workload's folder")
        with contextlib.suppress(FileExistsError):
            os.makedirs(os.path.dirname(path))
        with open(path, "wb") as file:
            file.write(text.encode("utf-8", "surrogateescape"))
