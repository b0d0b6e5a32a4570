"""Scripts that have to be compiled. Each is compiled once, and kept in this process, where no sample can alter it."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from typing import Any

from .processes import kill
from .user_isolation import BEFORE_CHILD

MAX_KEPT_BYTES = 128 << 20
LOG_TAIL_BYTES = 4_000


class NotCompiled(Exception):
    def __init__(self, status: int | None, log: str) -> None:
        self.status = status
        self.log = log


class Programs:
    def __init__(self, compiler: dict[str, Any] | None) -> None:
        self._compiler = compiler or {"endings": []}
        self._kept: dict[str, bytes] = {}

    def is_needed(self, request: dict[str, Any]) -> bool:
        return os.path.splitext(request["script"])[1] in self._compiler["endings"]

    def find(self, request: dict[str, Any]) -> bytes | None:
        return self._kept.get(_key(request))

    def compile(self, request: dict[str, Any], folder: str, env: dict[str, str]) -> None:
        """`folder` has the request's files. The caller ends what the compiler left running, and clears up."""
        program = os.path.join(folder, "program")
        with tempfile.TemporaryFile(dir=folder) as log:
            process = subprocess.Popen(
                [*self._compiler["command"], os.path.join(folder, request["script"]), program],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=BEFORE_CHILD,
            )
            try:
                status: int | None = process.wait(self._compiler["seconds"])
            except subprocess.TimeoutExpired:
                status = None
            finally:
                kill(-process.pid)
                process.wait()
            if status != 0 or not os.path.isfile(program):
                log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
                raise NotCompiled(1 if status == 0 else status, log.read().decode("utf-8", "replace"))
        while sum(map(len, self._kept.values())) > MAX_KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        with open(program, "rb") as file:
            self._kept[_key(request)] = file.read()


def _key(request: dict[str, Any]) -> str:
    return json.dumps([request["script"], request["files"]])


def write_program(folder: str, program: bytes) -> str:
    path = os.path.join(folder, "program")
    with open(path, "wb") as file:
        file.write(program)
    os.chmod(path, 0o700)
    return path
