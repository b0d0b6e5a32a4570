"""Reads the results of single tests from the files that Meson and Automake leave in a tree."""

from __future__ import annotations

import contextlib
import json
import re
from pathlib import Path

MESON_PASSES = ("OK", "EXPECTEDFAIL")
AUTOMAKE_RESULT = re.compile(r"^:test-result: *(\w+)", re.MULTILINE)


def find_reports(tree: Path) -> list[Path]:
    found = [*tree.rglob("meson-logs/testlog*.json"), *tree.rglob("*.trs")]
    # A file of the project's own may have Automake's ending.
    return [path for path in found if path.is_file() and (path.suffix == ".json" or _read_automake(path))]


def read_reports(tree: Path) -> dict[str, bool]:
    """Whether each test passed. One that was skipped is absent."""
    results: dict[str, bool] = {}
    for path in sorted(find_reports(tree)):
        if path.suffix == ".json":
            found = _read_meson(path)
        else:
            name = path.relative_to(tree).with_suffix("").as_posix()
            found = [(name, result in ("PASS", "XFAIL")) for result in _read_automake(path) if result != "SKIP"]
        for name, passes in found:
            results[name] = passes and results.get(name, True)
    return results


def _read_automake(path: Path) -> list[str]:
    return AUTOMAKE_RESULT.findall(path.read_text("utf-8", "replace"))


def _read_meson(path: Path) -> list[tuple[str, bool]]:
    found = []
    for line in path.read_text("utf-8", "replace").splitlines():
        # A run that was stopped leaves half a line.
        with contextlib.suppress(ValueError):
            test = json.loads(line)
            if test["result"] != "SKIP":
                found.append((test["name"], test["result"] in MESON_PASSES))
    return found
