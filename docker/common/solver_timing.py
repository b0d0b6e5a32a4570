"""Compares a solver's build with the base on the example workload, under the supervisor: `REQUEST [--runs N]`."""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

from .solver_outputs import find_differences

MIB = 2**20
INEXACT = "not identical to the base's, though no plain error shows. Scoring allows rounding, and added attributes"
INDEX = re.compile(r"\[[^]]*\]")
SUPERVISOR = Path(__file__).resolve().parents[1] / "supervisor.py"


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="perfmine-time", description="Compares your code with the base.")
    parser.add_argument("--runs", type=int, default=5, help="fresh processes for each side (default: 5)")
    runs = parser.parse_args(arguments[1:]).runs
    if runs < 1:
        parser.error("--runs must be 1 or more")
    request = json.loads(Path(arguments[0]).read_bytes())
    if request["example"] is None:
        sys.exit("This task has no example workload.")
    with contextlib.ExitStack() as stack:
        own, base = (Timer(stack, request, side) for side in ("own", "base"))
        agreements = [compare(own, base, case, runs, request["memory"]) for case in request["example"]["cases"]]
    sys.exit(0 if all(agreements) else 1)


def compare(own: Timer, base: Timer, case: int, runs: int, has_memory: bool) -> bool:
    """Prints one case's lines, and says whether the outputs agree."""
    times: dict[Timer, list[float]] = {own: [], base: []}
    difference, is_exact = None, True
    for seed in range(1, runs + 1):
        # Neither side always goes first.
        samples = {side: side.sample(case, seed) for side in (own, base)[:: 1 if seed % 2 else -1]}
        for side, sample in samples.items():
            times[side].append(1000 * sample["spans"]["timed"])
        expected, actual = (samples[side]["result"].get("outputs") or {} for side in (base, own))
        is_exact &= all(actual.get(name, {}).get("exact") == output["exact"] for name, output in expected.items())
        difference = difference or find_binding_difference(base, case, seed, expected, actual)

    cases = samples[base]["result"].get("cases") or [{}]
    label = ", ".join(f"{name}={value}" for name, value in cases[case].items()) or "run"
    for side, name in ((own, label), (base, "  the base")):
        line = f"{name}: median {statistics.median(times[side]):.3f} ms"
        line += f", from {min(times[side]):.3f} to {max(times[side]):.3f} over {runs} runs"
        print("; ".join([line, *(side.describe_memory(case, max(times[side]) / 1000) if has_memory else [])]))
    ratios = [before / now for before, now in zip(times[base], times[own])]
    print(f"  speed-up: {statistics.median(ratios):.2f}x, from {min(ratios):.2f} to {max(ratios):.2f}")
    agreement = "the same as the base's" if is_exact else INEXACT
    print(f"  outputs: {difference or (agreement if expected else 'none to compare')}", flush=True)
    return difference is None


def find_binding_difference(base: Timer, case: int, seed: int, expected: Any, actual: Any) -> str | None:
    found = list(find_differences(expected, actual))
    if not found:
        return None
    # What the base itself varies in, such as an id or a time, binds nobody.
    again = base.sample(case, seed)["result"]["outputs"]
    varying = {INDEX.sub("", place) for place, _ in find_differences(expected, again)}
    binding = (f"{place}, {what}" for place, what in found if INDEX.sub("", place) not in varying)
    return next((f"WRONG with seed {seed}: in {text}" for text in binding), None)


def format_memory(figures: dict[str, float]) -> str:
    weighted = f", time-weighted {figures['average'] / MIB:.2f} MiB" if figures["average"] else ""
    return f"{figures['peak'] / MIB:.2f} MiB{weighted}"


class Timer:
    def __init__(self, stack: contextlib.ExitStack, request: dict[str, Any], side: str) -> None:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        command, pipe = [sys.executable, "-I", "-S", str(SUPERVISOR)], subprocess.PIPE
        self._supervisor = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
        self._subject = "The workload" if side == "own" else "On the base, the workload"
        self._request = request
        self._script = Path(request["example"]["script"])
        folder = self._script.parent
        self._files = {
            str(path.relative_to(folder)): path.read_bytes().decode("utf-8", "surrogateescape")
            for path in folder.rglob("*")
            if path.is_file()
        }
        setting = {"scratch": scratch, "contained": False, "cores": request["cores"], "trusted": False}
        self._ask({**request["samplers"][side], **setting})

    def describe_memory(self, case: int, seconds: float) -> Iterator[str]:
        """The two passes of src/bench/memory.ts. A command has no heap to trace, and macOS no view from outside."""
        heap = self.sample(case, 1, {"trace_seconds": max(1, 3 * seconds)})["result"].get("inside") or {}
        if "peak" in heap:
            yield f"heap peak {format_memory(heap)}"
        elif heap.get("cut_short"):
            yield "heap too slow to trace"
        untraced = self.sample(case, 1, {"trace_seconds": 0})
        resident = untraced["outside"] or {"peak": untraced["result"]["inside"]["high_water_growth"], "average": 0}
        yield f"resident peak +{format_memory(resident)}"

    def sample(self, case: int, seed: int, memory: dict[str, float] | None = None) -> Any:
        seconds = self._request["seconds"]
        reply = self._ask(
            {
                "timeout_seconds": seconds,
                "script": self._script.name,
                "files": self._files,
                "secret": {"case": case, "seed": seed},
                "sample": {"fixed_input": self._request["example"]["fixedInput"], "memory": memory},
            }
        )
        if "spoiled" in reply:
            sys.exit(f"{self._subject} failed, because {reply['spoiled']}.")
        if reply["exit_code"] is None:
            sys.exit(f"{self._subject} took over {seconds:g} s, which scoring does not allow.")
        if reply["exit_code"] != 0 or not reply["spans"] or not reply["result"]:
            sys.exit(f"{reply['log'].rstrip()}\n{self._subject} failed, with status {reply['exit_code']}.")
        return reply

    def _ask(self, message: dict[str, Any]) -> Any:
        assert self._supervisor.stdin and self._supervisor.stdout
        self._supervisor.stdin.write(json.dumps(message).encode() + b"\n")
        self._supervisor.stdin.flush()
        return json.loads(self._supervisor.stdout.readline() or '{"spoiled": "it ended its supervisor"}')
