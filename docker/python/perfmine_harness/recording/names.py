"""Finds the public import path of a function, a class or a constant."""

from __future__ import annotations

import functools
import os
import re
import sys
import types
from importlib.machinery import PathFinder
from typing import Any

from ..exchange import tree_root
from ..sources import is_misnamed_module
from .plain import CONTAINERS, SCALARS
from .terms import Name

# Calls are made again with other inputs, so a script may use only modules that leave the machine alone.
HARMLESS_MODULES = (
    *("builtins", "operator", "itertools", "functools", "collections", "math", "cmath", "fractions", "decimal"),
    *("datetime", "string", "re", "random", "copy", "heapq", "bisect", "statistics", "json", "textwrap", "array"),
    *("io", "numpy", "numpy.random", "numpy.linalg", "scipy.sparse", "pandas"),
)
NEVER_WRITTEN = re.compile(
    "open.*|print|input|eval|exec|compile|id|dir|vars|type|isinstance|issubclass|callable|.*attr|help|exit|quit"
    "|breakpoint|OpenWrapper|FileIO|load|save.*|memmap|seed|test"
)
TEST_PATH = re.compile(r"(^|/)(tests?/|testing/|test_[^/]*$|[^/]*_tests?\.py$|tests?\.py$|conftest\.py$)")


@functools.lru_cache(maxsize=None)
def find_role(path: str) -> str:
    """Either `library`, `test` or `outside`."""
    relative = os.path.relpath(os.path.realpath(path), tree_root())
    if relative.startswith("..") or "site-packages" in relative:
        return "outside"
    return "test" if TEST_PATH.search(relative) and not is_misnamed_module(tree_root(), relative) else "library"


def is_library_module(name: Any) -> bool:
    module = sys.modules.get(name) if isinstance(name, str) else None
    path = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
    return isinstance(path, str) and find_role(path) == "library"


def find_home_module(value: Any) -> Any:
    """The name of the module that defines it."""
    try:
        return getattr(value, "__module__", None)
    except Exception:
        return None


def _find_code_module(value: Any) -> Any:
    """Where its code is. A partial, or a wrapper that copies a dependency's name, says that it is from elsewhere."""
    inner = value.func if type(value) is functools.partial else value
    home = find_home_module(inner)
    is_renamed = type(inner) is types.FunctionType and not is_library_module(home)
    return inner.__globals__.get("__name__") if is_renamed else home


class PublicNames:
    def __init__(self) -> None:
        # Each value is held, so that its id is not used again.
        self._found: dict[int, tuple[tuple[int, ...], Name, Any]] = {}
        self._modules_seen = 0
        self._read: dict[str, int] = {}
        # As a workload will have it, before pytest adds to it.
        self._search_path = {os.path.realpath(entry) for entry in sys.path}

    def find(self, value: Any) -> Name | None:
        if self._modules_seen != len(sys.modules):
            self._read_modules()
        entry = self._found.get(id(value))
        return entry[1] if entry else None

    def find_full_name(self, module: str) -> str:
        """pytest imports a package that holds its tests without the namespace around it, which has no __init__.py."""
        top = module.partition(".")[0]
        folders = list(getattr(sys.modules.get(top), "__path__", ()))
        folder = os.path.dirname(os.path.realpath(folders[0])) if folders else ""
        namespace: list[str] = []
        while folder.startswith(tree_root() + os.sep) and folder not in self._search_path:
            folder, name = os.path.split(folder)
            namespace.insert(0, name)
        if not namespace or folder not in self._search_path:
            return module
        # An editable install may have a finder of its own for the short name.
        finders = (each for each in sys.meta_path if each is not PathFinder and hasattr(each, "find_spec"))
        return module if any(each.find_spec(top, None) for each in finders) else ".".join([*namespace, module])

    def _read_modules(self) -> None:
        self._modules_seen = len(sys.modules)
        for name, module in list(sys.modules.items()):
            if name in HARMLESS_MODULES or ("._" not in "." + name and is_library_module(name)):
                # A module that was still loading has gained names since.
                contents = dict(vars(module))
                if self._read.get(name) != len(contents):
                    self._read[name] = len(contents)
                    self._read_module(name, contents)

    def _read_module(self, module: str, contents: dict[str, Any]) -> None:
        outside = module in HARMLESS_MODULES
        full_name = module if outside else self.find_full_name(module)
        for attribute, value in contents.items():
            if attribute.startswith("_") or type(value) in SCALARS or type(value) in CONTAINERS:
                continue
            if isinstance(value, types.ModuleType) or (outside and NEVER_WRITTEN.fullmatch(attribute)):
                continue
            home = str(find_home_module(value) if outside else _find_code_module(value))
            if not outside and not is_library_module(home):
                continue
            at_home = (home.lstrip("_") + ".").startswith(module + ".")
            exported = at_home or attribute in contents.get("__all__", ())
            if not outside and not exported and "__all__" in contents and "._" in "." + home:
                # The module only imports it for its own use.
                continue
            renamed = callable(value) and getattr(value, "__name__", attribute) != attribute
            rank = (not exported, module.count("."), renamed, not at_home)
            if id(value) not in self._found or rank < self._found[id(value)][0]:
                self._found[id(value)] = (rank, Name(full_name, attribute), value)
