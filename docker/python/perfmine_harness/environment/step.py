"""What the steps share: running commands, and reporting whose fault a failure is."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from typing import Any, Callable, Mapping, Sequence

from ..exchange import read_json, write_json


class StepError(Exception):
    """`fault` is `machine` (worth retrying), `backend` (the project's build tool), `extension` or `project`.

    With `extension`, the project would have gone on without its compiled part.
    """

    def __init__(self, message: str, fault: str = "project") -> None:
        super().__init__(message)
        self.fault = fault


def serve(arguments: list[str], step: Callable[[Any], Any]) -> None:
    try:
        reply = {"result": step(read_json(arguments[0]))}
    except StepError as error:
        reply = {"error": str(error), "fault": error.fault}
    write_json(arguments[1], reply)


def run(
    command: Sequence[str], env: Mapping[str, str] | None = None, cwd: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command and copies its output, with standard error merged in, to the log."""
    try:
        done = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        done = subprocess.CompletedProcess(command, 127, f"{error}\n")
    print(done.stdout, end="", flush=True)
    return done


def harness_command(python: str, module: str, *arguments: str) -> list[str]:
    """Runs a module of this package in another interpreter."""
    return [python, os.path.abspath(sys.argv[0]), f"environment.{module}", *arguments]


def last_line(output: str) -> str:
    """Where the output ends in a traceback, the line that names the exception, whose message may go on for several."""
    _, traceback, rest = output.rpartition("Traceback (most recent call last):\n")
    exception = re.search(r"^[\w.]+(Error|Exception): .*", rest, re.MULTILINE) if traceback else None
    if exception:
        return exception.group()[:300]
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return lines[-1][:300] if lines else "no output"


def compiler_error(output: str) -> str | None:
    """The first error of a compiler or of Cython. A build's last line says only that it stopped."""
    found = re.search(
        r"^(\S+:\d+(:\d+)?: (fatal )?(error|ERROR)|\S+\.px?[ydi]x?:\d+:\d+|error\[E\d+\]): .*", output, re.M
    )
    return found.group()[:300] if found else None


def site_packages(venv: str) -> str:
    library = os.path.join(venv, "lib")
    return os.path.join(library, min(name for name in os.listdir(library) if name[:2] == "py"), "site-packages")
