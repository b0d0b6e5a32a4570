"""What a module defines, with everything that does not run (comments, docstrings, annotations) taken out."""

from __future__ import annotations

import ast
import os
import warnings
from dataclasses import dataclass, field
from typing import Iterator, Union

FunctionNode = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
TYPING_MODULES = ("typing", "typing_extensions")


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def module_name(root: str, path: str) -> str:
    """The dotted name of a file, counted from its outermost package."""
    parts = os.path.splitext(path)[0].split("/")
    packages = (i for i in range(1, len(parts)) if os.path.exists(os.path.join(root, *parts[:i], "__init__.py")))
    parts = parts[next(packages, len(parts)) - 1 :]
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`, and nothing for other expressions."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def dotted_name(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return last_name(node)


def imported_names(node: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    """Each name that an import statement binds, with the absolute dotted name that it stands for."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (top, top)
    elif isinstance(node, ast.ImportFrom):
        parts = package.split(".") if package and node.level else []
        origin = [*parts[: len(parts) - node.level + 1], *filter(None, [node.module])]
        for alias in node.names:
            yield alias.asname or alias.name, ".".join([*origin, alias.name])


class _Strip(ast.NodeTransformer):
    def __init__(self) -> None:
        self._in_class = False

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        node.kind = None
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if last_name(node.test) == "TYPE_CHECKING" else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        self.generic_visit(node)
        if node.value is not None:
            return ast.copy_location(ast.Assign(targets=[node.target], value=node.value), node)
        # A bare annotation in a class may declare a field of a dataclass or a named tuple.
        node.annotation = ast.Constant(value=None)
        return node if self._in_class else None

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return self._scope(node, bool(node.bases or node.decorator_list))

    def visit_FunctionDef(self, node: FunctionNode) -> ast.AST | None:
        if any(last_name(decorator) == "overload" for decorator in node.decorator_list):
            return None
        node.returns = None
        return self._scope(node, False)

    visit_AsyncFunctionDef = visit_FunctionDef

    def _scope(self, node: ast.AST, in_class: bool) -> ast.AST:
        outer, self._in_class = self._in_class, in_class
        self.generic_visit(node)
        self._in_class = outer
        return node


@dataclass
class Scope:
    """The body of a module or of a class."""

    node: ast.Module | ast.ClassDef
    #: For each name, a description of each statement that binds or alters it, with the conditions around it.
    bindings: dict[str, list[str]] = field(default_factory=dict)
    #: The statements that compute each name.
    definitions: dict[str, list[ast.AST]] = field(default_factory=dict)


class Outline:
    def __init__(self, tree: ast.Module, path: str, module: str) -> None:
        self.path = path
        self.module = module
        self.package = module if path.endswith("__init__.py") else module.rpartition(".")[0]
        self.tree: ast.Module = _Strip().visit(tree)
        self.functions: list[tuple[str, FunctionNode]] = []
        #: By qualified name. The module's own is "".
        self.scopes: dict[str, Scope] = {}
        #: Imports anywhere in the file, inside functions too.
        self.imports = [pair for node in ast.walk(self.tree) for pair in imported_names(node, self.package)]
        self.origins: dict[str, set[str]] = {}
        for name, origin in self.imports:
            self.origins.setdefault(name, set()).add(origin)
        self._enter("", self.tree)

    def executable_text(self) -> str:
        """Equal for two versions of a file that run alike."""
        used = {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}
        lines: list[str] = []
        for statement in self.tree.body:
            if isinstance(statement, ast.ImportFrom):
                lines.extend(
                    f"{name} = {origin}"
                    for name, origin in sorted(imported_names(statement, self.package))
                    if origin != "__future__.annotations" and (name in used or statement.module not in TYPING_MODULES)
                )
            else:
                lines.append(ast.dump(statement))
        return "\n".join(lines)

    def _enter(self, name: str, node: ast.Module | ast.ClassDef) -> None:
        scope = self.scopes.setdefault(name, Scope(node))
        for statement in node.body:
            self._add(scope, name + "." if name else "", statement, "")

    def _add(self, scope: Scope, prefix: str, node: ast.AST, condition: str) -> None:
        if isinstance(node, FUNCTIONS):
            self.functions.append((prefix + node.name, node))
            scope.bindings.setdefault(node.name, []).append(condition + "def")
        elif isinstance(node, ast.ClassDef):
            self._enter(prefix + node.name, node)
            scope.bindings.setdefault(node.name, []).append(condition + "class")
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            for name, origin in imported_names(node, self.package):
                if condition + origin not in scope.bindings.setdefault(name, []):
                    scope.bindings[name].append(condition + origin)
        elif isinstance(node, (ast.If, ast.Try, ast.ExceptHandler, ast.With)):
            test = ast.dump(node.test) if isinstance(node, ast.If) else type(node).__name__
            for part in ("body", "handlers", "orelse", "finalbody"):
                for child in getattr(node, part, []):
                    self._add(scope, prefix, child, f"{condition}{test} {part}: ")
        else:
            text = condition + ast.dump(node)
            for name in _altered_names(node):
                scope.bindings.setdefault(name, []).append(text)
                scope.definitions.setdefault(name, []).append(node)


def _altered_names(node: ast.AST) -> set[str]:
    """Names that a statement binds, or alters as in `table[key] = value` and `table.update(more)`."""
    if isinstance(node, ast.Expr):
        call = node.value
        is_method = isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
        return _root_name(call.func) if isinstance(call, ast.Call) and is_method else set()
    if isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)) and not isinstance(node, (ast.Tuple, ast.List)):
        return _root_name(node)
    if isinstance(node, (ast.comprehension, ast.Lambda)):
        return set()
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return {node.name}
    return {name for child in ast.iter_child_nodes(node) for name in _altered_names(child)}


def _root_name(node: ast.AST) -> set[str]:
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Starred)):
        if last_name(node) == "__doc__":
            return set()
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
