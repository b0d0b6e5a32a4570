"""Lets a suite load without the packages that only some of its benchmarks use."""

from __future__ import annotations

import ast
from importlib.util import find_spec

from ..changes.outline import imported_names, parse

# The adapter provides these.
_PROVIDED = {"asv", "asv_runner"}


def without_absent_imports(content: bytes, own_names: set[str]) -> tuple[bytes, set[str]]:
    """Binds to None what a module's top level imports from packages that are not installed, and names those."""
    tree = parse(content)
    lines = content.splitlines(keepends=True)
    absent: set[str] = set()
    for node in reversed(tree.body if tree else []):
        if not isinstance(node, (ast.Import, ast.ImportFrom)) or (isinstance(node, ast.ImportFrom) and node.level):
            continue
        bound = dict(imported_names(node, ""))
        packages = {origin.partition(".")[0] for origin in bound.values()}
        if "*" in bound or packages & (own_names | _PROVIDED) or any(map(_is_installed, packages)):
            continue
        absent |= packages
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        assignment = " = ".join([*bound, "None"]).encode()
        lines[first : last + 1] = [lines[first][: node.col_offset] + assignment + lines[last][node.end_col_offset :]]
    return b"".join(lines), absent


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ValueError:
        # It is loaded already, as `__main__` is.
        return True
