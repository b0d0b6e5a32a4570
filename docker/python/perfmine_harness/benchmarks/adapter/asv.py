"""Benchmarks written for ASV (airspeed velocity)."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import itertools
import re
import sys
from typing import Any, Callable

from . import INPUTS, asv_marks, label_values, seed_generators, suite_beside

# The other kinds start an interpreter (timeraw) or report a number of their own (track).
NAME = re.compile(r"(time|mem|peakmem)_.|(Time|Mem|PeakMem)[A-Z_].")
MOST_IN_A_BATCH = 200


def discover(script: str, path: str, name: str) -> dict[str, dict[str, list[Any]]]:
    """The benchmarks of a class, or the one that a function is, each with the labels of its parameters' values."""
    module = _load(script, path)
    found = getattr(module, name)
    if inspect.isabstract(found):
        return {}
    members = inspect.getmembers(found, inspect.isroutine) if inspect.isclass(found) else [(name, found)]
    names = [
        name if member is found else f"{name}.{attribute}"
        for attribute, member in members
        if NAME.match(getattr(member, "benchmark_name", attribute).rpartition(".")[2])
        and not getattr(member, "skip_benchmark", False)
    ]
    return {n: {axis: label_values(values) for axis, values in _axes(_owners(module, n)).items()} for n in names}


def prepare(script: str, path: str, name: str, params: dict[str, Any]) -> Callable[[], Any]:
    """Raises NotImplementedError for a case that the suite skips. The process ends with the call, so no teardown."""
    owners = _owners(_load(script, path), name)
    values = tuple(values[label_values(values).index(params[axis])] for axis, values in _axes(owners).items())
    if values in _nearest(owners, "skip_params", []):
        raise NotImplementedError("listed in skip_params")
    values = tuple(map(INPUTS.scale, values))
    seed_generators()
    cache = _make_cache(owners)
    arguments = values if cache is None else (cache, *values)
    for setup in _setups(owners):
        setup(*arguments)
    return functools.partial(owners[0], *arguments)


def prepare_batch(script: str, path: str, name: str, _params: dict[str, Any]) -> Callable[[], Any]:
    """For a call too short to time: every case, each as often as the benchmark's own `number` says.

    Any further repeat of one input would reward a cache. Raises NotImplementedError if that leaves a single call.
    """
    owners = _owners(_load(script, path), name)
    axes = {axis: label_values(values) for axis, values in _axes(owners).items()}
    # Only a class gives each case an object of its own to set up.
    most = MOST_IN_A_BATCH if "." in name or _nearest(owners, "setup", None) is None else 1
    calls = []
    for labels in itertools.islice(itertools.product(*axes.values()), most):
        with contextlib.suppress(NotImplementedError):
            calls.append(prepare(script, path, name, dict(zip(axes, labels))))
    number = _nearest(owners, "number", 1)
    calls = [call for call in calls for _ in range(max(1, number) if isinstance(number, int) else 1)]
    if len(calls) < 2:
        raise NotImplementedError("nothing to batch")

    def call_all() -> None:
        for call in calls:
            call()

    return call_all


def _load(script: str, path: str) -> Any:
    name = path[: -len(".py")].replace("/__init__", "").replace("/", ".")
    if name not in sys.modules:
        sys.path.insert(0, str(suite_beside(script)))
        asv_marks.provide()
        seed_generators()
    return importlib.import_module(name)


def _owners(module: Any, name: str) -> list[Any]:
    """The benchmark itself, then whatever else its attributes may sit on."""
    first, _, method = name.partition(".")
    if not method:
        return [getattr(module, first), module]
    instance = getattr(module, first)()
    return [getattr(instance, method), instance, module]


def _setups(owners: list[Any]) -> list[Callable[..., Any]]:
    """The outermost first."""
    found = [getattr(owner, name) for owner in reversed(owners) for name in dir(owner) if name.lower() == "setup"]
    return [setup for setup in found if callable(setup)]


def _make_cache(owners: list[Any]) -> Any:
    """As in ASV, the set-ups that are no methods and need no argument run before `setup_cache` as well as after it."""
    setup_cache = _nearest(owners, "setup_cache", None)
    if setup_cache is None:
        return None
    for setup in _setups(owners):
        if not inspect.ismethod(setup) and _needs_no_argument(setup):
            setup()
    return setup_cache()


def _needs_no_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True


def _nearest(owners: list[Any], attribute: str, default: Any) -> Any:
    return next((getattr(o, attribute) for o in owners if getattr(o, attribute, None) is not None), default)


def _axes(owners: list[Any]) -> dict[str, list[Any]]:
    params = list(_nearest(owners, "params", []))
    names = [str(name) for name in _nearest(owners, "param_names", [])]
    axes: dict[str, list[Any]] = {}
    for index, values in enumerate(params if not params or isinstance(params[0], (list, tuple)) else [params]):
        name = names[index] if index < len(names) else "param"
        # A workload's `setup` has a `seed` of its own.
        axes[f"{name}{index + 1}" if name in ("param", "seed", *axes) else name] = list(values)
    return axes
