"""Reads a program workload, whose format docs/compiled.md gives."""

from __future__ import annotations

import itertools
import json
import math
import os
import random
import re
import sys
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

MAX_CASES = 10_000
PLACEHOLDER = re.compile(r"\{(\w+)\}")
DEFAULTS: dict[str, Any] = {
    "STDIN": None,
    "OUTPUTS": ["stdout"],
    "EXIT_STATUS": 0,
    "ENV": {},
    "DIRECTORY": ".",
    "MARKS": False,
    "TOLERANCE": None,
}


class WorkloadError(Exception):
    """Its message is a sentence for the workload's author."""


class Plan(NamedTuple):
    """One run of the command, with every placeholder filled in. It does not hold the seed."""

    command: list[str]
    directory: str
    marks: bool = False
    stdin: str | None = None
    outputs: Sequence[str] = ()
    statuses: Sequence[int] = (0,)
    env: Mapping[str, str] = {}
    tolerance: Mapping[str, float] | None = None


class Workload:
    def __init__(self, script: str) -> None:
        self._names: dict[str, Any] = {**DEFAULTS, "__name__": "workload", "__file__": script}
        exec(compile(Path(script).read_bytes(), os.path.basename(script), "exec"), self._names)
        self._check()
        self.cases = apply_small_cases(list_cases(self._names.get("PARAMS", {}), MAX_CASES), Path(script))

    def prepare(self, case: int, seed: int, places: dict[str, str]) -> Plan:
        """Writes the inputs to the working directory."""
        names, params = self._names, self.cases[case]
        random.seed(seed)
        returned = names["setup"](seed, **params) if "setup" in names else None
        if not isinstance(returned, (dict, type(None))):
            raise WorkloadError("setup must write its inputs to files, and return nothing or a dict of placeholders.")
        values = {**places, **params, **(returned or {})}

        def fill(text: str) -> str:
            return PLACEHOLDER.sub(lambda found: str(values.get(found.group(1), found.group())), text)

        stdin = names["STDIN"] and os.path.abspath(fill(names["STDIN"]))
        if stdin and not os.path.isfile(stdin):
            raise WorkloadError(f"STDIN names {names['STDIN']}, which setup did not write.")
        return Plan(
            command=[fill(word) for word in names["COMMAND"]],
            stdin=stdin,
            outputs=[fill(name) for name in names["OUTPUTS"]],
            statuses=_as_list(names["EXIT_STATUS"]),
            env={name: fill(value) for name, value in names["ENV"].items()},
            directory=os.path.abspath(fill(names["DIRECTORY"])),
            marks=names["MARKS"],
            tolerance=names["TOLERANCE"],
        )

    def _check(self) -> None:
        names = self._names
        command, env, statuses = names.get("COMMAND"), names["ENV"], _as_list(names["EXIT_STATUS"])
        rules = {
            'COMMAND must be a list of strings, such as ["sort", "input.txt"]': command and _all(command, str),
            'OUTPUTS must be a list of "stdout", "stderr" and names of files': _all(names["OUTPUTS"], str),
            "STDIN must be the name of a file": isinstance(names["STDIN"], (str, type(None))),
            "EXIT_STATUS must be a number or a list of numbers": statuses and _all(statuses, int),
            "ENV must be a dict of strings": isinstance(env, dict) and _all([*env, *env.values()], str),
            "DIRECTORY must be the name of a folder": isinstance(names["DIRECTORY"], str),
            "MARKS must be True or False": isinstance(names["MARKS"], bool),
            'TOLERANCE must be like {"relative": 1e-6, "absolute": 1e-9}, with a relative part of up to 0.1': (
                names["TOLERANCE"] is None or _is_tolerance(names["TOLERANCE"])
            ),
            "A program workload has no run function: its COMMAND is what is timed": not callable(names.get("run")),
        }
        for rule, holds in rules.items():
            if not holds:
                raise WorkloadError(f"{rule}.")


def _all(value: Any, kind: type | tuple[type, ...]) -> bool:
    return isinstance(value, (list, tuple)) and all(isinstance(item, kind) for item in value)


def _is_tolerance(value: Any) -> bool:
    most = {"relative": 0.1, "absolute": sys.float_info.max}
    if not isinstance(value, dict) or not value or not _all(list(value.values()), (int, float)):
        return False
    return all(0 <= size <= most.get(name, -1) for name, size in value.items())


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def list_cases(params: Any, most: int) -> list[dict[str, Any]]:
    plain = (str, int, float, type(None))
    if not isinstance(params, dict) or not all(values and _all(values, plain) for values in params.values()):
        raise WorkloadError("PARAMS must give each name a list of strings, numbers or booleans.")
    if math.prod(map(len, params.values())) > most:
        raise WorkloadError(f"PARAMS gives more than the limit of {most} cases.")
    return [dict(zip(params, values)) for values in itertools.product(*params.values())]


def apply_small_cases(cases: list[dict[str, Any]], script: Path) -> list[dict[str, Any]]:
    """A probe that was made of a workload has other cases, from src/stages/harden/small-probes.ts."""
    file = script.with_name("perfmine_cases.json")
    if not file.exists():
        return cases
    # A compiler tells 2.0 from 2.
    return [
        {name: type(value)(sizes[name]) if name in sizes else value for name, value in cases[index].items()}
        for index, sizes in json.loads(file.read_bytes())
    ]
