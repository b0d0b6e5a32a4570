"""Answers requests to try a script, a line each. Every trial is a fork of this process, which keeps the imports."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import resource
import signal
import tempfile
from time import monotonic
from typing import Any

from ..limits import Emit, Event, worker_events
from .imports import ImportLog
from .timing import find_size, load_script, take_trial

# Growth can be exponential. This is in addition to what the imports have reserved.
MEMORY_BYTES = 1 << 30
# On a busy machine a trial may wait much longer than it runs.
WAITING_SECONDS = 5.0
IMPORT_SECONDS = 60.0
MAX_TRIES = 12


def main(arguments: list[str]) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    with open(os.devnull, "r+") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    os.chdir(tempfile.mkdtemp(prefix="trials-"))
    server = _Server()
    for line in requests:
        request = json.loads(line)
        print(json.dumps(server.answer(request) if request else None), file=replies, flush=True)
        if not request:
            os._exit(0)


class _Server:
    def __init__(self) -> None:
        self._imports = ImportLog()

    def answer(self, request: dict[str, Any]) -> Event:
        """A trial that had to import something is taken again, once this process has the module too."""
        for _ in range(MAX_TRIES):
            reply, imported = self._try(request)
            if not self._imports.adopt(imported):
                break
            gc.freeze()
        return reply

    def _try(self, request: dict[str, Any]) -> tuple[Event, list[Event]]:
        reply: Event = {"error": "it ran out of time or memory"}
        imported = []
        deadline = monotonic() + IMPORT_SECONDS + request["limit"]
        for event in worker_events(lambda emit: self._work(request, emit), deadline):
            if event["event"] == "importing":
                imported.append(event)
            elif event["event"] == "reply":
                reply = event
        return reply, imported

    def _work(self, request: dict[str, Any], emit: Emit) -> None:
        self._imports.report_to(emit)
        try:
            script = load_script(request["code"])
            self._imports.running = True
            emit({"event": "started", "limit": WAITING_SECONDS + 4 * request["limit"]})
            _limit(request["limit"])
            if "aim" in request:
                for found in find_size(script, request["size"], request["aim"]):
                    emit({"event": "reply", **found})
                return
            with self._imports.late_imports(bool(request.get("watch"))) as late:
                trial = take_trial(script, request["seed"], request.get("size"), request.get("watch"))
            emit({"event": "reply", **trial, "late_imports": late})
        except (Exception, SystemExit) as error:
            emit({"event": "reply", "error": f"{type(error).__name__}: {error}"[:200], "raised": True})


def _limit(seconds: float) -> None:
    # The signal's default action ends even a loop in native code.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    # Without /proc, as on macOS, the time limit alone bounds memory.
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as file:
        allowed = int(file.read().split()[0]) * resource.getpagesize() + MEMORY_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (allowed, allowed))
