"""Takes one sample of one case of a workload, under docker/supervisor.py, which holds the clock."""

from __future__ import annotations

import _thread
import contextlib
import gc
import importlib.util
import itertools
import json
import math
import os
import random
import sys
import types
from typing import Any

from .exchange import read_json
from .forking.survey import Survey
from .readers import Drained
from .snapshot import Settled, drained, snapshot

MAX_CASES = 10_000


def main(arguments: list[str]) -> None:
    take(read_json(arguments[0]))


def take(request: dict[str, Any]) -> None:
    """docker/supervision/clock.py explains the marks, and report.py reads the report."""
    marks, acks, reports = request["pipes"]
    # Held here before any of the repository's code runs, so that replacing them in their modules changes nothing.
    write, read, leave, threads = os.write, os.read, os._exit, _thread._count
    drain, settle, freeze = drained, Settled, snapshot

    def mark(letter: bytes) -> bytes:
        write(marks, letter)
        return read(acks, 256)

    def report(entry: dict[str, Any], *snapshots: bytes) -> None:
        for part in (json.dumps(entry).encode() + b"\n", *snapshots):
            rest = memoryview(part)
            while rest:
                rest = rest[write(reports, rest) :]

    survey = Survey() if request.get("survey") else None
    if "watch" in request:
        # Only where a workload is being checked, since every sample would pay for the import.
        from .offline import refuse_network

        refuse_network()
    heap = None
    if request.get("memory") is not None:
        heap = importlib.import_module(".heap", __package__).Heap(request["memory"])
    workload = load(request["script"])
    for name in request.get("import_ahead", ()):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    imported = list(sys.modules) if survey else []
    setup, run, cases = workload.setup, workload.run, list_cases(workload)
    # Sent first, so that the other cases are known even if this one fails.
    report({"cases": [{name: label(value) for name, value in case.items()} for case in cases]})
    secret = json.loads(mark(b"I"))
    seed_globals(secret["seed"])
    if heap:
        heap.prepare()
    inputs = setup(secret["seed"], **cases[secret["case"]])
    if survey:
        report({"imports": survey.finish()})
    before_call = set(sys.modules) if survey else set()
    gc.collect()
    # A template froze what it loaded, to spare that collection. The call meets the collector as it would anywhere.
    gc.unfreeze()

    with watching(request.get("watch")) as reached:
        mark(b"P")
        if heap:
            heap.start()
        mark(b"S")
        result: Any = None if request.get("skip_run") else run(inputs)
        if isinstance(result, types.CoroutineType):
            result = importlib.import_module("asyncio").run(result)
        if hasattr(type(result), "__next__"):
            result = Drained(drain(result))
        unfinished = threads() > 0
        mark(b"R")
        inside = heap.stop() if heap else None
        # A benchmark's inputs are its own fixtures, and what it returns is not meant to be compared.
        settled = None if request["fixed_input"] else settle(result)
        # While another thread lives, any part of the result may still be in the making.
        frozen = settled.snapshot() if settled and unfinished else None
        if settled and (settled.lazy or unfinished):
            mark(b"L")
            inside = heap.stop() if heap else None

    gc.disable()
    if survey:
        report(
            {"modules": {"early": imported, "late": [name for name in list(sys.modules) if name not in before_call]}}
        )
    outputs = {}
    if settled and not request.get("skip_outputs"):
        outputs = {"result": (frozen or settled.snapshot()).data, "inputs": freeze(inputs, False).data}
    facts = {"reached": bool(reached), "returned_nothing": result is None, "inside": inside}
    report({**facts, "sizes": {name: len(data) for name, data in outputs.items()}}, *outputs.values())
    # Freeing large results one object at a time would only add to the wait.
    leave(0)


def watching(changed: list[dict[str, Any]] | None) -> contextlib.AbstractContextManager[list[str]]:
    if not changed:
        return contextlib.nullcontext([])
    from .watch import Watch

    return Watch(changed).first_reached()


def load(script: str) -> Any:
    sys.path.append(os.path.dirname(script))
    spec = importlib.util.spec_from_file_location("workload", script)
    assert spec is not None and spec.loader is not None
    module = sys.modules["workload"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for name, signature in (("setup", "setup(seed, **params)"), ("run", "run(inputs)")):
        if not callable(getattr(module, name, None)):
            sys.exit(f"The workload must define {signature}.")
    return module


def list_cases(workload: Any) -> list[dict[str, Any]]:
    params = getattr(workload, "PARAMS", {})
    if not isinstance(params, dict) or not all(isinstance(v, (list, tuple, range)) and v for v in params.values()):
        sys.exit('PARAMS must give each name a list of values, as in {"size": [1000, 50000]}.')
    if math.prod(map(len, params.values())) > MAX_CASES:
        sys.exit(f"PARAMS has more than {MAX_CASES:,} combinations.")
    return [dict(zip(params, values)) for values in itertools.product(*params.values())]


def label(value: Any) -> Any:
    if value is None or isinstance(value, (bool, int, str)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return getattr(value, "__name__", None) or repr(value)[:80]


def seed_globals(seed: int) -> None:
    """Code that draws from a global generator then agrees with itself."""
    random.seed(seed)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed)
