"""Writes out what belongs to the tests themselves: their short functions and classes, and their data files."""

from __future__ import annotations

import ast
import builtins
import collections
import datetime
import io
import itertools
import os
import re
import sys
import textwrap
import types
import unittest
from typing import Any, Callable, NamedTuple

from ..exchange import tree_root
from ..watch import Watch
from .capture import Capturer
from .instrument import Rewriter, hook
from .names import HARMLESS_MODULES, find_home_module, find_role, is_library_module
from .recorder import Recorder
from .terms import DEFINING, Form, Helper, Name, Step, Term, Unwritable, builtin, call, escaped, leaves

MAX_DEFINITION_CHARACTERS = 900
MAX_FILE_BYTES = 20_000
HARMLESS_BUILTINS = ("type", "isinstance", "issubclass", "callable", "hasattr", "getattr", "print")
HARMFUL_BUILTINS = ("open", "input", "eval", "exec", "compile", "globals", "__import__")
# Modules from which a test's own class may take its base or its decorator.
DECLARING_MODULES = ("dataclasses", "enum", "abc", "typing", "collections.abc", "contextlib")
ASIDE_PACKAGE = re.compile(r"(examples?|samples?|demos?|docs?|benchmarks?|scripts)(\.|$)")
WITH_ATTRIBUTES = Helper(
    "with_attributes",
    "(kind, attributes):\n    made = kind.__new__(kind)\n    vars(made).update(attributes)\n    return made",
)


class _Definition(NamedTuple):
    """A function or a class of the tests."""

    name: str
    source: str
    free: tuple[str, ...]


class DefiningRecorder(Recorder):
    def __init__(self, watch: Watch, values: DefiningCapturer | None = None) -> None:
        self.definitions: list[_Definition] = []
        self._rescuer = values or DefiningCapturer(self._step)
        super().__init__(watch, self._rescuer)

    def defining(self, number: int) -> Callable[[Any], Any]:
        definition, frame = self.definitions[number], sys._getframe(1)
        local = {name: frame.f_locals[name] for name in definition.free if name in frame.f_locals}
        # A doctest's names are cleared when it ends, which is after its calls have been captured.
        scope = collections.ChainMap({} if frame.f_locals is frame.f_globals else local, frame.f_globals)

        def define(value: Any) -> Any:
            self._rescuer.defined[id(value)] = (value, definition, scope)
            return value

        return define

    def _is_of_interest(self, function: Any) -> bool:
        if isinstance(function, types.MethodType) and isinstance(function.__self__, unittest.TestCase):
            return False
        if id(function) in self._rescuer.defined:
            # What a helper does is recorded inside it. Only the library can make an instance of its own classes.
            return isinstance(function, type) and _extends_library(function)
        return super()._is_of_interest(function)


class DefiningRewriter(Rewriter):
    def __init__(self, recorder: Any, source: str, tests: set[str] | None) -> None:
        super().__init__(recorder, source, tests)
        self._definitions = recorder.definitions
        self._lines = re.split(r"\r\n|\r|\n", source)
        self._methods: set[ast.AST] = set()
        self._mentions = collections.Counter(re.findall(r"\btest\w+", source))

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._methods.update(member for member in node.body if isinstance(member, ast.FunctionDef))
        return self._declare(node, self._inside)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if self._is_other_test(node) and self._mentions[node.name] == 1:
            # It never runs, and compiling a long file of tests could take most of the time.
            node.body = [ast.Pass()]
        return self._declare(node, super().visit_FunctionDef)

    def _declare(self, node: Any, rewrite: Callable[[Any], Any]) -> ast.AST:
        definition = None if node in self._methods or node.name.lower().startswith("test") else self._read(node)
        rewritten: ast.AST = rewrite(node)
        if definition:
            self._definitions.append(definition)
            node.decorator_list.insert(0, hook("defining", node, len(self._definitions) - 1))
        return rewritten

    def _read(self, node: Any) -> _Definition | None:
        first = min(each.lineno for each in [node, *node.decorator_list])
        source = textwrap.dedent("\n".join(line for line in self._lines[first - 1 : node.end_lineno] if line.strip()))
        if len(source) > MAX_DEFINITION_CHARACTERS or source[0].isspace():
            return None
        inside = list(ast.walk(node))
        if any(isinstance(each, (ast.Import, ast.ImportFrom, ast.Global, ast.Assert)) for each in inside):
            return None
        # The private attributes that a class sets on itself are its own.
        private = [each for each in inside if isinstance(each, ast.Attribute) and re.match(r"_(?!_\w+__$)", each.attr)]
        own = {e.attr for e in private if isinstance(e.ctx, ast.Store) and getattr(e.value, "id", "") == "self"}
        if any(each.attr not in own for each in private):
            return None
        names = [each for each in inside if isinstance(each, ast.Name)]
        bound = {each.id for each in names if not isinstance(each.ctx, ast.Load)}
        bound -= {name for each in inside if isinstance(each, ast.Nonlocal) for name in each.names}
        bound |= {each.arg for each in inside if isinstance(each, ast.arg)}
        bound |= {each.name for each in inside if isinstance(each, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler))}  # type: ignore[misc]
        return _Definition(node.name, source, tuple(dict.fromkeys(e.id for e in names if e.id not in bound)))


class DefiningCapturer(Capturer):
    def __init__(self, new_step: Callable[[Term, str], Step]) -> None:
        super().__init__()
        self.defined: dict[int, tuple[Any, _Definition, Any]] = {}
        self._new_step = new_step
        # Each value is held, so that its id is not used again.
        self._rescued: dict[int, tuple[Any, Term]] = {}
        self._places = (tree_root(), os.environ["PERFMINE_TREE"])

    def capture(self, value: Any, label: str = "", option: bool = False, depth: int = 0) -> Term:
        if type(value) is str and any(place in value for place in self._places):
            return Unwritable("a path in the tree")
        term = super().capture(value, label, option, depth)
        is_aside = isinstance(term, Name) and ASIDE_PACKAGE.match(term.module)
        return Unwritable("code that is no part of the library") if is_aside else term

    def _object(self, value: Any, label: str, depth: int) -> Term:
        term = super()._object(value, label, depth)
        if not isinstance(term, Unwritable) and (id(value) not in self.defined or _is_writable(term)):
            return term
        if id(value) in self.defined:
            return self._once(value, lambda: self._define(*self.defined[id(value)][1:], depth))
        return self._outside_object(value, label, depth) or term

    def _once(self, value: Any, make: Callable[[], Term]) -> Term:
        """A class that is needed twice must be the same class."""
        if id(value) not in self._rescued:
            self._rescued[id(value)] = (value, Unwritable("definitions that need each other"))
            term = make()
            step = self._new_step(term, "")
            step.name = getattr(value, "__name__", "")
            self._rescued[id(value)] = (value, step if _is_writable(term) else term)
        return self._rescued[id(value)][1]

    def _define(self, definition: _Definition, scope: Any, depth: int) -> Term:
        """A call of a function that has the free names as its parameters, and returns what it defines."""
        free = [name for name in definition.free if name in scope or not hasattr(builtins, name)]
        if any(name not in scope for name in free) or not set(definition.free).isdisjoint(HARMFUL_BUILTINS):
            return Unwritable("a function or class of the test's own")
        body = textwrap.indent(f"{definition.source}\nreturn {definition.name}", "    ")
        helper = Helper(DEFINING + definition.name.strip("_"), f"({', '.join(free)}):\n{body}")
        return call(helper, *(self.capture(scope[name], name, depth=depth) for name in free))

    def _outside_object(self, value: Any, label: str, depth: int) -> Term | None:
        kind, name = type(value), getattr(value, "__name__", None) or getattr(value, "_name", None)

        def inner(part: Any) -> Term:
            return self.capture(part, label, depth=depth)

        if isinstance(name, str) and not name.startswith("_"):
            if name in HARMLESS_BUILTINS and value is getattr(builtins, name):
                return builtin(name)
            if kind is types.ModuleType and name in (*HARMLESS_MODULES, *DECLARING_MODULES) and name != "builtins":
                return Name(name)
            for module in DECLARING_MODULES:
                if getattr(sys.modules.get(module), name, None) is value:
                    return Name(module, name)
        if kind in (datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone):
            text = repr(value)
            if set(re.findall(r"([\w.]+)\(", text)) <= {f"datetime.{each}" for each in dir(datetime)}:
                return Form(re.sub(r"(?<!\.)datetime\.", "{0}.", escaped(text)), (Name("datetime"),))
        if kind is re.Pattern:
            return call(Name("re", "compile"), inner(value.pattern), Form(str(int(value.flags))))
        if kind in (collections.OrderedDict, collections.Counter):
            return call(inner(kind), inner(dict(value)))
        if kind is types.SimpleNamespace:
            return Form("{0}(**{1})", (Name("types", "SimpleNamespace"), self.capture(vars(value), label, True, depth)))
        if kind in (io.TextIOWrapper, io.BufferedReader):
            return _file_in_memory(value, inner)
        if id(kind) in self.defined and isinstance(value, tuple) and hasattr(kind, "_fields"):
            return call(inner(kind), *map(inner, value))
        # Its state is all in its attributes only if the tests define every class that it has.
        if all(id(each) in self.defined for each in kind.__mro__[:-1]) and hasattr(value, "__dict__"):
            return call(WITH_ATTRIBUTES, inner(kind), self.capture(dict(vars(value)), label, True, depth))
        return None


def _file_in_memory(file: Any, capture: Callable[[Any], Term]) -> Term | None:
    """A data file of the tests, which is open for reading."""
    if file.closed or not isinstance(getattr(file, "name", None), str) or file.writable():
        return None
    if (
        not os.path.isfile(file.name)
        or find_role(file.name) == "outside"
        or os.path.getsize(file.name) > MAX_FILE_BYTES
    ):
        return None
    with open(file.name, "rb") as again:
        data = again.read()
    if isinstance(file, io.BufferedReader):
        return call(Name("io", "BytesIO"), capture(data))
    return call(Name("io", "StringIO"), capture(data.decode(file.encoding, "replace")))


def _is_writable(term: Term) -> bool:
    return not any(isinstance(leaf, Unwritable) for leaf in leaves([term]))


def _extends_library(kind: type) -> bool:
    return any(is_library_module(find_home_module(base)) for base in itertools.islice(kind.__mro__, 1, None))
