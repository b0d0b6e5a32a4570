"""The process that holds the repository's code. It makes the calls that answer.py sends, and reports on each."""

from __future__ import annotations

import base64
import fcntl
import json
import os
import sys
from contextlib import suppress
from time import process_time
from typing import Any

from ..exchange import read_json
from ..limits import Event, limit_memory
from ..offline import refuse_network
from ..snapshot import snapshot
from .branches import BranchTracer
from .effects import find_effects
from .script import InvalidInputError, Script
from .values import NotPlainError, encode

MAX_SNAPSHOT_BYTES = 16 << 20
MAX_MESSAGE_CHARACTERS = 300
# Above the descriptors that code writes to or closes without having opened them.
FIRST_DESCRIPTOR = 200
# A step that took less than this leaves the next one its time.
NOTABLE_SECONDS = 0.005
HARNESS = os.path.dirname(os.path.dirname(__file__))


def main(arguments: list[str]) -> None:
    worker = _Worker(read_json(arguments[0]))
    # As a sample has them.
    sys.argv[1] = "sample"
    for name in [name for name in sys.modules if name.startswith(__name__.rpartition(".")[0])]:
        del sys.modules[name]
    refuse_network()
    worker.serve()


class _Worker:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        orders, self._events = (fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR) for each in (0, 1))
        self._orders = os.fdopen(orders, "rb")
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        os.close(nothing)
        self._pid = os.getpid()
        # Held here, since the repository's code may replace them in their modules.
        self._write, self._to_json, self._from_json = os.write, json.JSONEncoder().encode, json.JSONDecoder().decode
        self._scripts: dict[str, Script | str] = {}
        self._tracer = BranchTracer(settings["trace"])
        self._step_began = 0.0

    def serve(self) -> None:
        sys.meta_path.insert(0, self)
        for line in self._orders:
            for call in self._from_json(line.decode()):
                script = self._load(call["script"])
                started = self._step_began = process_time()
                if isinstance(script, str):
                    reply = {"status": "unfinished", "detail": script}
                else:
                    reply = self._look(script, call) if self._settings["effects"] else self._answer(script, call)
                if os.getpid() != self._pid:
                    os._exit(0)
                self._emit({"event": "done", "reply": reply, "spent": process_time() - started})
        os._exit(0)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """As a finder of modules. An import that is put off until a call needs it is not that call's time."""
        self._emit({"event": "importing"})

    def _emit(self, event: Event) -> None:
        rest = memoryview(f"\n{self._settings['token']}{self._to_json(event)}\n".encode())
        while rest:
            rest = rest[self._write(self._events, rest) :]

    def _end_step(self) -> None:
        """Making the input, the call, and reading its outputs each have the time limit to themselves."""
        if process_time() - self._step_began > NOTABLE_SECONDS:
            self._step_began = process_time()
            self._emit({"event": "step"})

    def _load(self, path: str) -> Script | str:
        """The script, or why it did not load."""
        if path not in self._scripts:
            self._emit({"event": "loading"})
            started = process_time()
            limit_memory(None)
            try:
                self._scripts[path] = Script(path)
            except BaseException as error:
                self._scripts[path] = f"its script did not load: {type(error).__name__}: {_message(error)}"
            limit_memory()
            self._emit({"event": "loaded", "spent": process_time() - started})
        script = self._scripts[path]
        if isinstance(script, Script):
            script.activate()
        return script

    def _answer(self, script: Script, call: dict[str, Any]) -> dict[str, Any]:
        facts: dict[str, Any] = {"seconds": 0.0}
        try:
            inputs = script.make_input(call)
            if "input" not in call and self._settings["input_bytes"]:
                with suppress(NotPlainError):
                    facts["input"] = encode(inputs, self._settings["input_bytes"], script.bundles_arguments)
            with self._tracer.tracing():
                operands = script.prepare(inputs, self._settings["variant"])
                if "edit" in call:
                    script.edit(operands, call["edit"])
            self._end_step()
            started = process_time()
            try:
                with self._tracer.tracing():
                    result = script.run(operands)
            finally:
                facts["seconds"] = process_time() - started
            self._end_step()
            reply = _returned(result, operands, call.get("resultOnly", False))
        except BaseException as error:
            reply = _raised(error)
        branches = self._tracer.take()
        return {**reply, **facts, **({"branches": branches} if self._settings["trace"] else {})}

    def _look(self, script: Script, call: dict[str, Any]) -> dict[str, Any]:
        def report(effect: str) -> None:
            self._emit({"event": "effect", "effect": effect})

        # A call that returned only the first time has no further effects to show.
        with suppress(BaseException):
            find_effects(script, call, self._settings["variant"], report)
        return {}


def _returned(result: Any, operands: Any, result_only: bool) -> dict[str, Any]:
    snapshots = {"result": snapshot(result).data}
    if not result_only:
        snapshots["inputs"] = snapshot(operands, False).data
    if sum(map(len, snapshots.values())) > MAX_SNAPSHOT_BYTES:
        return {"status": "unfinished", "detail": "its outputs are too large"}
    # As a sample reports them.
    sizes = json.dumps({"sizes": {name: len(data) for name, data in snapshots.items()}})
    return {
        "status": "returned",
        "report": base64.b64encode(b"".join([sizes.encode(), b"\n", *snapshots.values()])).decode(),
    }


def _raised(error: BaseException) -> dict[str, Any]:
    if isinstance(error, InvalidInputError) or (isinstance(error, OverflowError) and _is_from_harness(error)):
        return {"status": "unfinished", "detail": _message(error)}
    if isinstance(error, RecursionError):
        return {"status": "unfinished", "detail": "it ran out of stack"}
    if isinstance(error, MemoryError):
        return {"status": "unfinished", "detail": "it ran out of memory", "spoiled": True}
    types = [kind.__name__ for kind in type(error).__mro__ if issubclass(kind, BaseException)]
    return {"status": "raised", "types": types, "message": _message(error)}


def _is_from_harness(error: BaseException) -> bool:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return last is not None and last.tb_frame.f_code.co_filename.startswith(HARNESS)


def _message(error: BaseException) -> str:
    try:
        return str(error)[:MAX_MESSAGE_CHARACTERS]
    except Exception:
        return ""
