"""Stands in for `asv_runner.benchmarks.mark`, which suites import and few projects list as a dependency."""

from __future__ import annotations

import importlib.util
import sys
import types
from typing import Any, Callable

Decorator = Callable[[Any], Any]


class SkipNotImplemented(NotImplementedError):
    pass


def provide() -> None:
    if "asv_runner" in sys.modules or importlib.util.find_spec("asv_runner"):
        return
    runner, benchmarks = types.ModuleType("asv_runner"), types.ModuleType("asv_runner.benchmarks")
    vars(runner)["benchmarks"] = benchmarks
    vars(benchmarks)["mark"] = sys.modules["asv_runner.benchmarks.mark"] = sys.modules[__name__]
    sys.modules.update({"asv_runner": runner, "asv_runner.benchmarks": benchmarks})


def benchmark(**attributes: Any) -> Decorator:
    def mark(target: Any) -> Any:
        for name, value in attributes.items():
            setattr(target, name, value)
        return target

    return mark


def parameterize(axes: dict[str, Any]) -> Decorator:
    return benchmark(params=[list(values) for values in axes.values()], param_names=list(axes))


def skip_benchmark(target: Any) -> Any:
    return skip_benchmark_if(True)(target)


def skip_benchmark_if(condition: bool) -> Decorator:
    return benchmark(skip_benchmark=True) if condition else benchmark()


def skip_for_params(cases: list[Any]) -> Decorator:
    return benchmark(skip_params=cases)


def skip_params_if(cases: list[Any], condition: bool) -> Decorator:
    return skip_for_params(cases) if condition else benchmark()


def timeout_at(seconds: float) -> Decorator:
    return benchmark(timeout=seconds)
