"""The source of the lambdas, one-line functions and generator expressions that tests pass as arguments."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from .terms import escaped

MAX_CHARACTERS = 160


class Snippet(NamedTuple):
    """The template has a hole for each free name. A generator's iterable comes after those."""

    template: str
    free: tuple[str, ...]


class SnippetReader:
    def __init__(self, source: str) -> None:
        # Columns in a syntax tree count bytes.
        self._data = source.encode("utf-8", "replace")
        self._starts = [0, 0] + [match.end() for match in re.finditer(b"\n", self._data)]

    def of_lambda(self, node: ast.Lambda) -> Snippet | None:
        return self._read(node, set(), None)

    def of_generator(self, node: ast.GeneratorExp) -> Snippet | None:
        return self._read(node, set(), node.generators[0].iter)

    def of_function(self, node: ast.FunctionDef) -> Snippet | None:
        """A function that only returns an expression is written as a lambda."""
        body, signature = node.body[1:] if ast.get_docstring(node) else node.body, node.args
        if len(body) != 1 or not isinstance(body[0], ast.Return) or body[0].value is None:
            return None
        if node.decorator_list or signature.defaults or signature.vararg or signature.kwarg or signature.kwonlyargs:
            return None
        parameters = [parameter.arg for parameter in signature.posonlyargs + signature.args]
        inner = self._read(body[0].value, set(parameters), None)
        head = " ".join(["lambda", ", ".join(parameters)]).rstrip()
        return inner and Snippet(f"{head}: {inner.template}", inner.free)

    def _read(self, node: ast.expr, bound: set[str], iterable: ast.expr | None) -> Snippet | None:
        position, end = self._span(node)
        if end - position > 2 * MAX_CHARACTERS:
            return None
        skipped = set(ast.walk(iterable)) if iterable else set()
        inside = [child for child in ast.walk(node) if child not in skipped]
        bound = bound | {child.arg for child in inside if isinstance(child, ast.arg)}
        names = [child for child in inside if isinstance(child, ast.Name)]
        bound |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        free = tuple(dict.fromkeys(name.id for name in names if name.id not in bound))
        private = any(isinstance(child, ast.Attribute) and child.attr.startswith("_") for child in inside)
        # Before Python 3.12, names in an f-string have no reliable position.
        if private or (free and any(isinstance(child, ast.JoinedStr) for child in inside)):
            return None
        gaps = [(self._span(name), free.index(name.id)) for name in names if name.id in free]
        if iterable:
            gaps.append((self._span(iterable), len(free)))
        template = ""
        for (start, stop), hole in sorted(gaps):
            template += escaped(self._data[position:start].decode()) + f"{{{hole}:operand}}"
            position = stop
        template += escaped(self._data[position:end].decode())
        if "\n" in template and ("#" in template or '"""' in template or "'''" in template):
            return None
        template = re.sub(r"\s*\n\s*", " ", re.sub(r"(?<=[(\[])\s*\n\s*|\s*\n\s*(?=[)\]])", "", template))
        return Snippet(template, free) if len(template) <= MAX_CHARACTERS else None

    def _span(self, node: ast.expr) -> tuple[int, int]:
        end = self._starts[node.end_lineno or node.lineno] + (node.end_col_offset or 0)
        return self._starts[node.lineno] + node.col_offset, end
