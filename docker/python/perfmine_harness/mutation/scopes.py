"""A source file's functions, each with what the profile saw of it, and the means to edit their text."""

from __future__ import annotations

import ast
import codecs
import itertools
from typing import Any, Iterator, Tuple

from ..changes.outline import FUNCTIONS

#: Replaces the bytes between two offsets.
Splice = Tuple[int, int, str]
_OWN_SCOPES = (*FUNCTIONS, ast.ClassDef)


class Text:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._starts = [0, *itertools.accumulate(map(len, data.splitlines(keepends=True)))]
        self._starts[0] = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0

    def line_start(self, line: int) -> int:
        return self._starts[line - 1]

    def span(self, first: Any, last: Any = None) -> tuple[int, int]:
        last = last or first
        return self.line_start(first.lineno) + first.col_offset, self.line_start(last.end_lineno) + last.end_col_offset

    def of(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.data[start:end].decode()

    def replace(self, first: Any, code: str, last: Any = None) -> Splice:
        """Keeps the numbers of the lines that follow."""
        padding = "\n" * ((last or first).end_lineno - first.lineno - code.count("\n"))
        return (*self.span(first, last), f"({code}{padding})" if isinstance(first, ast.expr) else code + padding)

    def surround(self, node: ast.AST, before: str, after: str) -> list[Splice]:
        start, end = self.span(node)
        return [(start, start, before), (end, end, after)]


class Scope:
    """A function, or the code at the top of a module."""

    def __init__(self, node: Any, name: str, outer: Scope | None, top: Any) -> None:
        self.node, self.name = node, name
        #: Nested functions are reported as the one around them.
        self.outer: Scope = outer or self
        #: The module's statement that holds it.
        self.top = top
        self.is_module = isinstance(node, ast.Module)
        self.first_line: int = 1 if self.is_module else first_line(node)
        self.last_line: int = node.body[-1].end_lineno if node.body else 1
        #: The share of the time in which each set of its lines was on the stack.
        self.costs: dict[frozenset[int], float] = {}
        self.own = 0.0
        self.callers: set[Scope] = set()
        self.lines: set[int] = set()
        #: Whether a call was traced to its end.
        self.complete = False
        #: For each variable, and for the result, as `profile.describe` gives it.
        self.names: dict[str, list[Any]] = {}
        self.result: list[Any] = ["", None]
        self.repeated = 0.0

    @property
    def body(self) -> list[ast.stmt]:
        """Without the docstring."""
        statements: list[ast.stmt] = self.node.body
        return statements[1:] if statements and ast.get_docstring(self.node) is not None else statements

    @property
    def parameters(self) -> list[str]:
        return [] if self.is_module else [node.arg for node in walk([self.node.args]) if isinstance(node, ast.arg)]

    @property
    def yields(self) -> list[ast.Yield | ast.YieldFrom]:
        return [node for node in walk(self.body) if isinstance(node, (ast.Yield, ast.YieldFrom))]

    def share(self, first: Any, last: Any = None) -> float:
        low, high = first.lineno, (last or first).end_lineno
        return sum(cost for lines, cost in self.costs.items() if any(low <= line <= high for line in lines))

    def ran(self, node: Any) -> bool:
        return not self.lines.isdisjoint(range(node.lineno, node.end_lineno + 1))

    def may_have_run(self, node: Any) -> bool:
        """Tracing may have stopped in a loop above it."""
        return self.ran(node) or (not self.complete and node.lineno > max(self.lines, default=0))

    def edit(self, form: str, span: tuple[int, int], splices: list[Splice], share: float, promise: float) -> Any:
        """A SourceEdit of src/ecosystems/common/mutation/edits.ts, but with offsets in bytes."""
        return {"form": form, "span": span, "splices": splices, "share": min(share, 1.0), "promise": promise}


def first_line(node: Any) -> int:
    return int(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))))


def find_scopes(module: ast.Module) -> list[Scope]:
    """The module's own comes first, and outer functions come before those in them."""
    scopes = [Scope(module, "<module>", None, None)]

    def visit(node: ast.AST, prefix: str, outer: Scope | None, top: ast.stmt) -> None:
        if isinstance(node, FUNCTIONS):
            scopes.append(Scope(node, prefix + node.name, outer, top))
            outer = scopes[-1].outer
        if isinstance(node, _OWN_SCOPES):
            prefix += node.name + "."
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                visit(child, prefix, outer, top)

    for statement in module.body:
        visit(statement, "", None, statement)
    return scopes


def walk(nodes: list[Any]) -> Iterator[Any]:
    """The nodes and all below them, but not inside definitions, nor in f-strings, whose positions are not reliable."""
    waiting = nodes[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, (*_OWN_SCOPES, ast.JoinedStr)):
            waiting.extend(reversed(list(ast.iter_child_nodes(node))))
