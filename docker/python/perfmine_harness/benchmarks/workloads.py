"""Writes the workload for a benchmark's best cases."""

from __future__ import annotations

import json
import re
from pathlib import Path
from string import Template
from typing import Any

from ..limits import Event
from .adapter import SUITE
from .layout import Layout
from .units import Unit

MOST_CASES = 2
_HERE = Path(__file__).parent
_ADAPTER_FILES = {"asv": ("__init__", "asv", "asv_marks"), "pytest_benchmark": ("__init__", "pytest_benchmark")}


def merit(case: Event) -> float:
    """The share of its time that a case spends in changed code, marked down if it is noisy or dear to sample."""
    long_enough = min(1.0, case["seconds"] / 0.01) ** 0.5
    return float((0.01 + case["share"]) * long_enough / (1 + case["seconds"] + case["set_up"]))


def proposal_for(layout: Layout, unit: Unit, name: str, cases: list[Event]) -> dict[str, Any]:
    chosen = _along_one_axis(cases)
    axes = chosen[0]["params"]
    params = {axis: list(dict.fromkeys(case["params"][axis] for case in chosen)) for axis in axes}
    entries = ", ".join(f"{_literal(axis)}: [{', '.join(map(_literal, values))}]" for axis, values in params.items())
    fields = {
        "source": "".join(f"# {line}".rstrip() + "\n" for line in ["", *unit.quote_source(name)]),
        "adapter": unit.adapter,
        "prepare": "prepare_batch" if chosen[0]["batch"] else "prepare",
        "params": f"\nPARAMS = {{{entries}}}\n" if params else "",
        "path": _literal(unit.path),
        "name": _literal(name),
    }
    code, variant = (
        Template((_HERE / f"{script}.py.template").read_text("utf-8")).substitute(fields)
        for script in ("workload", "variant")
    )
    files = layout.files_for({path for case in chosen for path in case["files"]}, {unit.path: unit.text})
    for module in _ADAPTER_FILES[unit.adapter]:
        files[f"benchmark_adapter/{module}.py"] = (_HERE / "adapter" / f"{module}.py").read_text("utf-8")
    return {
        "name": re.sub(r"[^A-Za-z0-9_]+", "-", name),
        "origin": f"{unit.origin}::{name}",
        "code": code,
        "files": files,
        "variant": {
            "code": variant,
            "files": {"benchmark_adapter/variant.py": (_HERE / "adapter" / "variant.py").read_text("utf-8")},
        },
        "api": _name_api(unit, name),
        **({"long_call": True} if chosen[0]["long"] else {}),
        **({"from_commit": True} if any(f"{SUITE}/{path}" in files for path in layout.edited) else {}),
        "merit": max(map(merit, chosen)),
        "share": min(1.0, max(case["share"] for case in chosen)),
    }


def _name_api(unit: Unit, name: str) -> dict[str, str | None]:
    """A suite is laid out by what it exercises, so the benchmark's own place stands for the API."""
    owner, _, function = name.rpartition(".")
    module = re.sub(r"(/__init__)?\.py$", "", unit.origin).replace("/", ".")
    return {"module": module, "class": owner or None, "function": function}


def _along_one_axis(cases: list[Event]) -> list[Event]:
    """Every combination in PARAMS is a case, so only one parameter may vary if all are to be cases that were tried."""
    ranked = sorted(cases, key=merit, reverse=True)
    best = ranked[0]["params"]
    lines = (
        [case for case in ranked if all(case["params"][other] == best[other] for other in best if other != axis)]
        for axis in best
    )
    chosen = max(lines, key=len, default=ranked)[:MOST_CASES]
    return [case for case in cases if case in chosen]


def _literal(value: Any) -> str:
    return json.dumps(value) if isinstance(value, str) and value.isascii() else ascii(value)
