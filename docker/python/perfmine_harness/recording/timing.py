"""Rough timings of a script, in processor time so that a busy machine matters less. They are never evidence."""

from __future__ import annotations

import contextlib
import hashlib
import math
import resource
import tracemalloc
import warnings
from typing import Any, Dict, Iterator

from ..fingerprint import fingerprint
from ..sample import seed_globals
from ..snapshot import Settled, drained, snapshot
from ..watch import Watch
from .plain import CONTAINERS, SCALARS

Script = Dict[str, Any]

MAX_SIZE = 3_000_000
# Until this size an error may only mean that the input is too small, and growth may be exponential.
SMALL_SIZE = 32
# Shorter times are mostly the cost of a call, and say nothing about growth.
TELLING_SECONDS = 0.000_3
# The untimed part may take this many times the aim, and up to the larger figure while the run is too short to measure.
USUAL_UNTIMED_AIMS = 3
MAX_UNTIMED_AIMS = 20
MEASURABLE_SECONDS = 0.005
# Two seeds often give the same whole number below this.
GUESSABLE = 1_000


def load_script(code: str) -> Script:
    """One that fails to load fails when it is set up, so that it does not spoil a batch."""
    warnings.simplefilter("ignore")
    script: Script = {"__name__": "workload"}
    try:
        exec(compile(code, "workload.py", "exec"), script)
    except Exception as error:
        script["__failure__"] = error
    return script


def take_trial(script: Script, request: dict[str, Any]) -> dict[str, Any]:
    """Equal `raw` digests show that results agree. Others need `thorough`, which may cost more than the run."""
    started = _processor_time()
    inputs = _set_up(script, request["seed"], request.get("size"))
    with contextlib.ExitStack() as stack:
        reached = stack.enter_context(Watch(request["watch"]).first_reached()) if request.get("watch") else []
        seconds, result, settled = _timed(script, inputs)
    frozen = settled.snapshot()
    untimed = max(1e-6, _processor_time() - started - seconds)
    digests = {"raw": hashlib.sha256(frozen.data).hexdigest()}
    outputs = None
    if request.get("thorough"):
        outputs = {"result": fingerprint(frozen)}
    return {
        "seconds": min([seconds, *_further_times(script, request)]),
        "first_seconds": seconds,
        "untimed": untimed,
        "reached": bool(reached),
        "empty": _is_empty(result),
        "guessable": result is None or (isinstance(result, int) and abs(result) < GUESSABLE),
        "heap": heap_growth(script, request["seed"] + 500, request.get("size")) if request.get("with_heap") else 0,
        "bytes": len(frozen.data),
        "digests": digests,
        "outputs": outputs,
    }


def _further_times(script: Script, request: dict[str, Any]) -> Iterator[float]:
    """Other processes disturb even processor time, in short bursts. Each run has a new seed, so no cache gains."""
    for number in range(1, request.get("runs", 1)):
        yield _timed(script, _set_up(script, request["seed"] + 1000 * number, request.get("size")))[0]


def heap_growth(script: Script, seed: int, size: int | None) -> int:
    """The most bytes that the interpreter had allocated since the run began. It hardly varies, so little is telling."""
    inputs = _set_up(script, seed, size)
    tracemalloc.start()
    try:
        result = script["run"](inputs)
        if hasattr(type(result), "__next__"):
            result = drained(result)
        returned = tracemalloc.get_traced_memory()[1]
        return tracemalloc.get_traced_memory()[1] if Settled(result).lazy else returned
    finally:
        tracemalloc.stop()


def find_size(script: Script, size: int, aim: float, reads_outputs: bool) -> Iterator[dict[str, Any]]:
    """Yields ever better answers, since the next step may never finish."""
    previous = None
    for seed in range(100):
        try:
            if previous is None:
                # A first call pays for what the library prepares once.
                _timed(script, _set_up(script, 100 + seed, min(size, SMALL_SIZE)))
            started = _processor_time()
            inputs = _set_up(script, seed, size)
            seconds, _, settled = _timed(script, inputs)
        except Exception as error:
            if previous and isinstance(error, RecursionError):
                return
            if size >= SMALL_SIZE:
                raise
            size = _rounded(size * 1.5)
            continue
        if reads_outputs:
            yield {"size": size, "seconds": seconds}
            # Whether they can be read is for a sample to say.
            with contextlib.suppress(Exception):
                settled.snapshot()
                snapshot(inputs, False)
        untimed = max(1e-6, _processor_time() - started - seconds)
        del inputs, _, settled
        yield {"size": size, "seconds": seconds, "untimed": untimed}
        affordable = _affordable_growth(seconds, untimed, aim)
        if seconds > 0.6 * aim or size >= MAX_SIZE or affordable < 1.3:
            return
        size, previous = min(_next_size(size, seconds, previous, aim), _rounded(size * affordable)), (size, seconds)


def _affordable_growth(seconds: float, untimed: float, aim: float) -> float:
    """Every sample pays for making the inputs and reading them and the result, which can far outlast the run."""
    room = aim / untimed
    return min(MAX_UNTIMED_AIMS * room, max(USUAL_UNTIMED_AIMS * room, MEASURABLE_SECONDS / seconds))


def _next_size(size: int, seconds: float, previous: tuple[int, float] | None, aim: float) -> int:
    most = 1.5 if size < SMALL_SIZE else 3 if size < 10 * SMALL_SIZE or previous is None else 8
    power = 1.0
    if previous and seconds > TELLING_SECONDS:
        power = max(1.0, math.log(seconds / previous[1]) / math.log(size / previous[0]))
    return min(MAX_SIZE, max(size + 1, _rounded(size * min(most, (aim / seconds) ** (1 / power)))))


def _rounded(size: float) -> int:
    unit: int = 10 ** max(0, int(math.log10(size)) - 1)
    return math.ceil(size / unit) * unit


def _processor_time() -> float:
    """On Linux, `time.process_time` moves only in ticks of several milliseconds while a trial's limit is set."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def _set_up(script: Script, seed: int, size: int | None) -> Any:
    if "__failure__" in script:
        raise script["__failure__"]
    seed_globals(seed)
    return script["setup"](seed) if size is None else script["setup"](seed, size)


def _timed(script: Script, inputs: Any) -> tuple[float, Any, Settled]:
    """As in sample.py, reading the result counts only where it may run the repository's code."""
    started = _processor_time()
    result = script["run"](inputs)
    if hasattr(type(result), "__next__"):
        result = drained(result)
    returned = _processor_time()
    settled = Settled(result)
    return max(1e-6, (_processor_time() if settled.lazy else returned) - started), result, settled


def _is_empty(result: Any) -> bool:
    """Such as `False`, or a list of empty lists: what inputs give when growth has broken the relation between them."""
    members = result if type(result) in (list, tuple) else [result]
    return all(type(each) in (*SCALARS, *CONTAINERS) and not each for each in members)
