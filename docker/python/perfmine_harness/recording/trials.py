"""Answers requests to try a script, a line each. Every trial is a fork of this process, which keeps the imports."""

from __future__ import annotations

import gc
import json
import os
import random
import signal
import tempfile
from time import monotonic
from typing import Any, Iterator

from ..django_setup import set_up_django
from ..limits import Emit, Event, limit_memory, worker_events
from .imports import ImportLog
from .timing import Script, find_size, heap_growth, load_script, take_trial

# On a busy machine a trial may wait much longer than it runs.
WAITING_SECONDS = 5.0
IMPORT_SECONDS = 60.0
MAX_TRIES = 25
# Of each size that the allocator keeps apart.
BALLAST_BLOCKS = 400


def main(arguments: list[str]) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    with open(os.devnull, "r+") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    os.chdir(tempfile.mkdtemp(prefix="trials-"))
    set_up_django()
    server = _Server([requests.fileno(), replies.fileno()])
    for line in requests:
        request = json.loads(line)
        print(json.dumps(server.answer(request) if request else None), file=replies, flush=True)
        if not request:
            os._exit(0)


class _Server:
    def __init__(self, channel: list[int]) -> None:
        self._channel = channel
        self._imports = ImportLog()
        self._ballast: list[bytes] = []

    def answer(self, request: dict[str, Any]) -> Event:
        """A trial that had to import something is taken again, once this process has the module too."""
        for _ in range(MAX_TRIES):
            reply, imported = self._try(request)
            if not self._imports.adopt(imported):
                break
            gc.freeze()
        return {**reply, "spent": sum(os.times()[:4])}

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
        # A call may take any number among its inputs for a descriptor.
        for descriptor in self._channel:
            os.close(descriptor)
        self._imports.report_to(emit)
        try:
            script = load_script(request["script"])
            if request.get("thorough"):
                self._ballast = _ballast()
            self._imports.running = True
            emit({"event": "started", "limit": WAITING_SECONDS + 4 * request["limit"]})
            _limit(request["limit"])
            for reply in self._replies(script, request):
                emit({"event": "reply", **reply})
        except (Exception, SystemExit) as error:
            emit({"event": "reply", **_failure(error)})

    def _replies(self, script: Script, request: dict[str, Any]) -> Iterator[Event]:
        """The last one counts."""
        if request["task"] == "size":
            yield from find_size(script, request["size"], request["aim"], request["reads_outputs"])
        elif request["task"] == "heap":
            yield {"heap": heap_growth(script, request["seed"], request["size"])}
        else:
            with self._imports.late_imports() as late:
                trial = take_trial(script, request)
            yield {**trial, "late_imports": late}


def _failure(error: BaseException) -> Event:
    return {"error": f"{type(error).__name__}: {error}"[:200], "raised": not isinstance(error, MemoryError)}


def _ballast() -> list[bytes]:
    """Forks would otherwise give their objects the same addresses, and hide a result that depends on one."""
    blocks = [bytes(length) for length in range(2, 480, 16) for _ in range(BALLAST_BLOCKS)]
    random.Random().shuffle(blocks)
    # The rest are freed in random order, which is the order in which the allocator hands them out again.
    return blocks[: len(blocks) // 2]


def _limit(seconds: float) -> None:
    # The signal's default action ends even a loop in native code.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    # Growth can be exponential.
    limit_memory()
