"""Takes one sample of a driver, or has program/sample.py take one of a command: `SETTING REQUEST`.

This process becomes the compiled driver, so the clock follows it as it does any sample. The driver has the pipes for
marks, answers and the report as 3, 4 and 5. It sends mark I from `main`, after all of the library's initializers, and
only the answer has the seed. The report is a line of JSON from here, and then the result that report.py reads.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from program import command
from program.workload import Plan

from .source import read_cases

REPORT = 5
MAX_SECRET_BYTES = 4096


def main(arguments: list[str]) -> None:
    setting, request = json.loads(arguments[0]), json.loads(Path(arguments[1]).read_bytes())
    if "program" not in request:
        from program import sample

        return sample.main(arguments)

    marks, answers, report = request["pipes"]
    for descriptor in request["pipes"]:
        os.set_inheritable(descriptor, False)
    # The driver returns freed memory before the clock starts, and has no heap that could be traced.
    inside = {"holes_filled": True, "high_water_growth": 0, "child_high_water": 0, "peak": 0, "average": 0}
    known: dict[str, Any] = {"cases": read_cases(Path(request["script"])), "inside": inside}
    os.unlink(request["script"])
    plan = Plan([request["program"]], os.getcwd(), marks=True)
    env = {name: value for name, value in command.variables_for(plan, setting).items() if "PERFMINE" not in name}

    def mark(letter: str) -> str:
        os.write(marks, letter.encode())
        return os.read(answers, MAX_SECRET_BYTES).decode()

    # Only the base is watched. Its driver runs twice on one seed, which it takes as an argument in place of mark I.
    if request.get("watch") and not request.get("skip_run"):
        plan.command.append(mark("I"))
        known["reached"] = _reaches(plan, env, request["watch"], setting["places"])
    with open(report, "w", encoding="utf-8", closefd=False) as file:
        print(json.dumps(known), file=file)
    if request.get("skip_run"):
        for letter in "IPSR":
            mark(letter)
        os.write(report, b"0 0 0\n")
        sys.exit()
    command.become(plan.command, plan, env, {command.MARKS: marks, command.ANSWERS: answers, REPORT: report})


def _reaches(plan: Plan, env: dict[str, str], changed: list[dict[str, Any]], places: dict[str, str]) -> bool:
    """True also where it cannot be told."""
    import tempfile

    from program.reach import Tracer

    with tempfile.TemporaryDirectory() as folder:
        tracer = Tracer(changed, places["tree"], [places["build"], os.path.dirname(plan.command[0])])
        return tracer.reaches(plan._replace(directory=folder), env) is not False
