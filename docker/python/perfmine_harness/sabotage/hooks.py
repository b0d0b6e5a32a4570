"""Puts other code inside a function object, which reaches every alias, decorator, method and property that holds it."""

from __future__ import annotations

import contextlib
import gc
import importlib
import inspect
import os
import sys
import types
from typing import Any, Callable, Dict, Iterator, Tuple

from ..changes.outline import module_name
from ..exchange import tree_root

# Takes the true function and a call's arguments.
Hook = Callable[[Callable[..., Any], Tuple[Any, ...], Dict[str, Any]], Any]

_ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_PLACEHOLDER = "the hook"


def hook_functions(hooks: list[tuple[dict[str, Any], Hook]]) -> None:
    """Each is named by its `path`, `name` and `first_line`. One that is not found, or is asynchronous, is left."""
    root = tree_root()
    for path in {place["path"] for place, _ in hooks if place["path"].endswith(".py")}:
        _load(root, path)
    wanted = {(place["name"].rpartition(".")[2], place["first_line"], place["path"]): hook for place, hook in hooks}
    names = {name for name, _, _ in wanted}
    for function in _all_functions():
        code = function.__code__
        if code.co_name in names and not code.co_flags & _ASYNCHRONOUS:
            hook = wanted.get((code.co_name, code.co_firstlineno, path_in_tree(code) or ""))
            if hook:
                _replace(function, hook)


def path_in_tree(code: types.CodeType) -> str | None:
    path, root = os.path.realpath(code.co_filename), tree_root() + os.sep
    return path[len(root) :] if path.startswith(root) and os.path.isfile(path) else None


def _load(root: str, path: str) -> None:
    """The module may be one that is imported only when it is needed."""
    name = module_name(root, path)
    if name not in sys.modules:
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def _all_functions() -> Iterator[types.FunctionType]:
    gc.unfreeze()
    return (value for value in gc.get_objects() if type(value) is types.FunctionType)


class _Relay:
    def __init__(self, hook: Hook, original: Callable[..., Any]) -> None:
        self._hook, self._original = hook, original

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._hook(self._original, args, kwargs)


def _replace(function: types.FunctionType, hook: Hook) -> None:
    code = function.__code__
    original = types.FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
    original.__kwdefaults__ = function.__kwdefaults__
    # Some decorators read it at the first call.
    function.__dict__.setdefault("__signature__", inspect.signature(function))
    function.__code__ = _relaying_code(code, _Relay(hook, original))


def _relaying_code(like: types.CodeType, relay: _Relay) -> types.CodeType:
    """A function's new code must be of the same kind as the old, and have as many free variables."""
    cells = "".join(f"cell{number}, " for number in range(len(like.co_freevars)))
    delegate = "yield from " if like.co_flags & inspect.CO_GENERATOR else ""
    source = f"""
def outer({cells}):
    def inner(*args, **kwargs):
        cells = ({cells})
        relay = {_PLACEHOLDER!r}
        return ({delegate}relay.call(args, kwargs))
    return inner
"""
    scope: dict[str, Any] = {}
    exec(compile(source, "<sabotage>", "exec"), scope)
    code: types.CodeType = scope["outer"](*like.co_freevars).__code__
    constants = tuple(relay if value == _PLACEHOLDER else value for value in code.co_consts)
    return code.replace(co_consts=constants, co_name=like.co_name)
