"""What a change edits, and which functions use it."""

from __future__ import annotations

import ast
import builtins
from dataclasses import dataclass, field

from .outline import FUNCTIONS, FunctionNode, Outline, Scope, dotted_name, last_name

CONSTRUCTORS = {"__init__", "__new__", "__post_init__"}


@dataclass
class Edits:
    """Names are absolute and dotted, and include the aliases under which other modules import them."""

    #: Functions whose own text was edited or removed.
    direct: set[FunctionNode] = field(default_factory=set)
    #: Classes whose body, bases or decorators changed.
    classes: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    #: Edited functions and constructors. A value that one of them computes on import is an edited value.
    callables: set[str] = field(default_factory=set)
    #: By class, its edited attributes.
    attributes: dict[str, set[str]] = field(default_factory=dict)
    #: Inherited methods that a subclass now overrides.
    overridden: set[str] = field(default_factory=set)

    def shared_names(self) -> set[str]:
        """What another module has to mention if it is affected."""
        owners = {name.rpartition(".")[0] for name in self.overridden}
        return {name.rpartition(".")[2] for name in (*self.values, *self.attributes, *owners)}

    def compare(self, base: Outline, expert: Outline) -> None:
        kept = {(name, ast.dump(node)) for name, node in expert.functions}
        for name, node in base.functions:
            if (name, ast.dump(node)) not in kept:
                self.direct.add(node)
                owner, _, method = name.rpartition(".")
                self.callables.add(f"{base.module}.{owner if method in CONSTRUCTORS else name}")
        for name, scope in base.scopes.items():
            after = expert.scopes.get(name, Scope(scope.node))
            edited = {n for n in {*scope.bindings, *after.bindings} if scope.bindings.get(n) != after.bindings.get(n)}
            if not name:
                # A name that is new to the module matters only where it hides a builtin.
                known = {*scope.bindings, *dir(builtins)} - {"__all__"}
                self.values.update(f"{base.module}.{n}" for n in edited & known)
            elif edited or _header(scope) != _header(after):
                self._edit_class(base, name, edited & set(scope.definitions))
                parents = {n for parent in _bases(scope) for n in _meanings(base, dotted_name(parent))}
                self.overridden.update(f"{p}.{n}" for p in parents for n in edited - set(scope.bindings))

    def spread(self, outline: Outline) -> bool:
        """Follows edited values through a module's imports and definitions. Tells whether it found more."""
        before = (len(self.values), len(self.attributes), len(self.classes))
        for name, origin in outline.imports:
            self.values.update([f"{outline.module}.{alias}" for alias, _ in _aliases(name, origin, self.values)])
            for alias, known in _aliases(name, origin, set(self.attributes)):
                self.attributes.setdefault(f"{outline.module}.{alias}", self.attributes[known])
        for owner, scope in outline.scopes.items():
            edited = {n for n, nodes in scope.definitions.items() if any(self._computes(outline, d) for d in nodes)}
            if not owner:
                self.values.update(f"{outline.module}.{name}" for name in edited)
            elif edited:
                self._edit_class(outline, owner, edited)
        return before != (len(self.values), len(self.attributes), len(self.classes))

    def affects(self, outline: Outline, name: str, node: FunctionNode) -> bool:
        qualified = f"{outline.module}.{name}"
        if qualified in self.overridden or qualified.rpartition(".")[0] in self.classes:
            return True
        return self._uses(outline, node, _local_names(node))

    def _edit_class(self, outline: Outline, name: str, attributes: set[str]) -> None:
        qualified = f"{outline.module}.{name}"
        self.classes.add(qualified)
        if attributes - {"__slots__"}:
            self.attributes.setdefault(qualified, set()).update(attributes)
        if not CONSTRUCTORS & set(outline.scopes[name].bindings):
            # Making one runs none of its own code, so the functions that name it stand in for a constructor.
            self.values.add(qualified)

    def _computes(self, outline: Outline, node: ast.AST) -> bool:
        called = (dotted_name(call.func) for call in ast.walk(node) if isinstance(call, ast.Call))
        return any(_meanings(outline, name) & self.callables for name in called) or self._uses(outline, node, set())

    def _uses(self, outline: Outline, node: ast.AST, local: set[str]) -> bool:
        prefix = outline.module + "."
        visible = {name for owner, names in self.attributes.items() if owner.startswith(prefix) for name in names}
        for child in ast.walk(node):
            if isinstance(child, (ast.Name, ast.Attribute)) and isinstance(child.ctx, ast.Load):
                if isinstance(child, ast.Attribute) and child.attr in visible:
                    return True
                name = dotted_name(child)
                if name and name.partition(".")[0] not in local and self._is_edited(outline, name):
                    return True
        return False

    def _is_edited(self, outline: Outline, name: str) -> bool:
        owner, _, attribute = name.rpartition(".")
        return bool(_meanings(outline, name) & self.values) or any(
            attribute in self.attributes.get(meaning, ()) for meaning in _meanings(outline, owner)
        )


def _meanings(outline: Outline, name: str) -> set[str]:
    first, dot, rest = name.partition(".")
    return {f"{outline.module}.{name}", *(origin + dot + rest for origin in outline.origins.get(first, ()))}


def _aliases(name: str, origin: str, known: set[str]) -> list[tuple[str, str]]:
    """The names under which an import binds any of `known`, each with what it binds."""
    if name != "*":
        return [(name, origin)] if origin in known else []
    members = ((k[len(origin) - 1 :], k) for k in known if k.startswith(origin[:-1]))
    return [(member, k) for member, k in members if "." not in member and not member.startswith("_")]


def _bases(scope: Scope) -> list[ast.expr]:
    bases = scope.node.bases if isinstance(scope.node, ast.ClassDef) else []
    return [base.value if isinstance(base, ast.Subscript) else base for base in bases]


def _header(scope: Scope) -> list[str]:
    parts = [*getattr(scope.node, "keywords", []), *getattr(scope.node, "decorator_list", []), *_bases(scope)]
    return [ast.dump(part) for part in parts if last_name(part) not in ("object", "Generic", "final")]


def _local_names(function: FunctionNode) -> set[str]:
    nodes = list(ast.walk(function))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound.update(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    bound.update(node.name for node in nodes[1:] if isinstance(node, FUNCTIONS))
    shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    # In `def f(table=table)` the default is the module's value.
    defaults = [default for default in (*function.args.defaults, *function.args.kw_defaults) if default]
    return bound - shared - {node.id for d in defaults for node in ast.walk(d) if isinstance(node, ast.Name)}
