"""Takes one sample of one case of a workload, under docker/supervisor.py, which holds the clock."""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import itertools
import math
import os
import random
import sys
import time
import types
from typing import Any

from .exchange import read_json, write_json
from .fingerprint import fingerprint
from .snapshot import drained, snapshot

MAX_CASES = 10_000
# A process that has just worked hard to start is the first to be set aside on a busy core. A rest restores its turn.
REST_SECONDS = 0.005


def main(arguments: list[str]) -> None:
    request = read_json(arguments[0])
    if "watch" in request:
        # Only where a workload is being checked, since every sample would pay for the import.
        from .offline import refuse_network

        refuse_network()
    workload = load(request["script"])
    cases = cases_of(workload)
    report: dict[str, Any] = {"cases": [{name: label(value) for name, value in case.items()} for case in cases]}
    # Written first, so that the other cases are known even if this one fails.
    write_json(request["result"], report)
    seed_globals(request["seed"])
    inputs = workload.setup(request["seed"], **cases[request["case"]])
    gc.collect()
    time.sleep(REST_SECONDS)

    def mark(letter: bytes) -> None:
        os.write(request["marks"], letter)
        os.read(request["acks"], 1)

    with watching(request.get("watch")) as reached:
        mark(b"S")
        result: Any = None if request.get("skip_run") else workload.run(inputs)
        if isinstance(result, types.CoroutineType):
            result = importlib.import_module("asyncio").run(result)
        if hasattr(type(result), "__next__"):
            result = drained(result)
        unfinished = "threading" in sys.modules and sys.modules["threading"].active_count() > 1
        mark(b"R")
        # A benchmark's inputs are its own fixtures, and what it returns is not meant to be compared.
        frozen = None if request["fixed_input"] else snapshot(result)
        if frozen is not None and (frozen.lazy or unfinished):
            mark(b"L")

    gc.disable()
    report["reached"] = bool(reached)
    report["returned_nothing"] = result is None
    report["outputs"] = {}
    if frozen is not None:
        report["outputs"] = {"result": fingerprint(frozen), "inputs": fingerprint(snapshot(inputs, drain=False))}
    write_json(request["result"], report)
    # Freeing large results one object at a time would only add to the wait.
    os._exit(0)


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


def cases_of(workload: Any) -> list[dict[str, Any]]:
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
