"""Takes one sample of a program workload: `SETTING REQUEST`. src/ecosystems/sampling.ts gives the protocol."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path
from typing import IO, Any, Mapping

from . import command
from .command import Ending
from .outputs import fingerprints
from .workload import Plan, Workload, WorkloadError

MAX_SECRET_BYTES = 4096
STDERR_TAIL_BYTES = 2000


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[1]).read_bytes())
    for descriptor in request["pipes"]:
        os.set_inheritable(descriptor, False)
    result: dict[str, Any] = {}
    try:
        Sample(json.loads(arguments[0]), request).take(result)
    except WorkloadError as error:
        sys.exit(str(error))
    finally:
        # After a failure too, so that the other cases can be tried.
        with open(request["pipes"][2], "w", encoding="utf-8") as report:
            json.dump(result, report)


class Sample:
    def __init__(self, setting: dict[str, Any], request: dict[str, Any]) -> None:
        self._setting = setting
        self._request = request
        self._marks, self._answers, _ = request["pipes"]

    def take(self, result: dict[str, Any]) -> None:
        request = self._request
        command.adopt_orphans()
        # The gauge has to look inside.
        if not request.get("memory"):
            command.shut_out_children()
        sys.path.append(os.path.dirname(request["script"]))
        workload = Workload(request["script"])
        result["cases"] = workload.cases
        plan = self._prepare(workload)
        os.unlink(request["script"])
        env = command.variables_for(plan, self._setting)
        if request.get("watch"):
            result["reached"] = self._reaches(plan, env)

        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            streams = {"stdout": stdout, "stderr": stderr}
            if request.get("skip_run"):
                self._mark("PSR")
                result["outputs"] = fingerprints([], streams, plan.statuses[0])
                return
            ending = self._run(plan, env, streams)
            _check_status(ending.status, plan, streams)
            outputs = (
                {} if request["fixed_input"] else fingerprints(plan.outputs, streams, ending.status, plan.tolerance)
            )
            result["outputs"] = outputs
        result["returned_nothing"] = not plan.outputs and len(plan.statuses) == 1
        # A command that sends the marks may have had its peak before them.
        result["inside"] = _memory_report(0 if plan.marks else ending.high_water_bytes)

    def _prepare(self, workload: Workload) -> Plan:
        """The seed is known only to a process that has gone before the command starts."""
        places = {**self._setting["places"], "workload": os.path.dirname(self._request["script"])}
        with tempfile.TemporaryFile("w+", encoding="utf-8") as file:

            def generate() -> int:
                os.write(self._marks, b"I")
                secret = json.loads(os.read(self._answers, MAX_SECRET_BYTES))
                json.dump(workload.prepare(secret["case"], secret["seed"], places), file)
                file.flush()
                return 0

            status = command.wait_for_all(command.in_child(generate)).status
            if status < 0:
                raise WorkloadError(f"setup was ended by signal {-status}.")
            if status != 0:
                sys.exit(status)
            file.seek(0)
            return Plan(*json.load(file))

    def _reaches(self, plan: Plan, env: dict[str, str]) -> bool:
        """True also where it cannot be told. The inputs are left as they were."""
        from .reach import Tracer

        work, places = os.getcwd(), self._setting["places"]
        shutil.copytree(work, f"{work}.kept", symlinks=True)
        reached = Tracer(self._request["watch"], places["tree"], [places["build"], work]).reaches(plan, env)
        command.wait_for_all(0)
        shutil.rmtree(work)
        os.rename(f"{work}.kept", work)
        os.chdir(work)
        return reached is not False

    def _run(self, plan: Plan, env: dict[str, str], streams: Mapping[str, IO[bytes]]) -> Ending:
        descriptors = {1: streams["stdout"].fileno(), 2: streams["stderr"].fileno()}
        if plan.marks:
            descriptors.update({command.MARKS: self._marks, command.ANSWERS: self._answers})
            return command.wait_for_all(command.in_child(lambda: command.become(plan.command, plan, env, descriptors)))
        gate, theirs = socket.socketpair()
        with gate:
            with theirs:
                descriptors[command.GATE] = theirs.fileno()
                pid = command.in_child(lambda: command.become(command.gated(plan.command), plan, env, descriptors))
            gate.recv(1)
            self._mark("PS")
            with contextlib.suppress(BrokenPipeError):
                gate.send(b"\n")
            ending = command.wait_for_all(pid)
            self._mark("R")
        return ending

    def _mark(self, letters: str) -> None:
        for letter in letters:
            os.write(self._marks, letter.encode())
            os.read(self._answers, 1)


def _check_status(status: int, plan: Plan, streams: Mapping[str, IO[bytes]]) -> None:
    if status >= 0 and status in plan.statuses:
        return
    said = _tail(streams["stderr"]) or _tail(streams["stdout"])
    ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    last = f" ({said.splitlines()[-1][:200]})" if said else ""
    raise WorkloadError(f"{said}\n{os.path.basename(plan.command[0])} {ending}{last}.")


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - STDERR_TAIL_BYTES))
    return file.read().decode("utf-8", "replace").strip()


def _memory_report(high_water: int) -> dict[str, Any]:
    """A new process has no freed memory to use again, and there is no heap to trace: resident size is all."""
    resident = {"holes_filled": True, "high_water_growth": high_water, "child_high_water": high_water}
    return {**resident, "peak": 0, "average": 0}
