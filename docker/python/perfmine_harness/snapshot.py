"""Freezes a result as plain data, reading the repository's objects through their public face only.

Private layouts change across a commit, so no object is pickled as itself. The pickler only serves as a walker that
passes over built-in containers at the speed of C and calls back for everything else.
"""

from __future__ import annotations

import collections
import collections.abc as abc
import enum
import io
import itertools
import pickle
import re
import sys
import types
from typing import Any, NamedTuple

from .exchange import tree_root

MAX_DRAINED_ITEMS = 5_000_000
ADDRESS = re.compile(r"\b(at|id=?) ?0x[0-9a-fA-F]{6,}")
ATOMS = (type(None), bool, int, float, str, bytes)
# Reading these runs none of the repository's code, whatever their items may need.
EAGER = (collections.deque, collections.Counter, collections.OrderedDict, collections.defaultdict)
NUMBER_MODULES = ("fractions", "decimal", "datetime", "numpy")


class Box:
    """Stands for an object that is not plain data. `value` is what was read of it."""

    value: Any = None


class Snapshot(NamedTuple):
    data: bytes
    # Taking it drained an iterator or read an object, which may have been deferred work.
    lazy: bool

    def load(self) -> Any:
        return pickle.loads(self.data)


def snapshot(value: Any, drain: bool = True) -> Snapshot:
    """Without `drain`, iterators are left alone: those among the inputs may be endless."""
    buffer = io.BytesIO()
    walker = _Walker(buffer, drain)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 5_000))
    try:
        walker.dump(value)
    finally:
        sys.setrecursionlimit(limit)
    return Snapshot(buffer.getvalue(), walker.lazy)


def drained(iterator: abc.Iterable[Any]) -> list[Any]:
    items = list(itertools.islice(iterator, MAX_DRAINED_ITEMS + 1))
    if len(items) > MAX_DRAINED_ITEMS:
        raise OverflowError(f"an iterator in the result has more than {MAX_DRAINED_ITEMS:,} items")
    return items


class _Walker(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO, drain: bool) -> None:
        super().__init__(buffer, protocol=4)
        self.drain = drain
        self.lazy = False

    def reducer_override(self, value: Any) -> Any:
        if value is Box:
            return NotImplemented
        kind = type(value)
        self.lazy = self.lazy or not _is_eager(kind)
        # As state rather than as an argument, so that objects may refer to each other.
        return Box, (), {"value": "<iterator>" if not self.drain and hasattr(kind, "__next__") else _read(value)}


def _is_eager(kind: type) -> bool:
    if kind in EAGER or kind is complex or kind is range:
        return True
    if hasattr(kind, "__next__") or str(kind.__module__).partition(".")[0] not in NUMBER_MODULES:
        return False
    return not str(getattr(sys.modules.get(kind.__module__), "__file__", "")).startswith(tree_root())


def _read(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, enum.Enum):
        return str(value.name)
    if isinstance(value, (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)):
        return "<code>" if value.__name__.startswith(("_", "<")) else f"<{value.__name__}>"
    if isinstance(value, complex):
        return ("complex", float(value.real), float(value.imag))
    if hasattr(kind, "tocoo"):
        return _read_sparse(value)
    if hasattr(kind, "tolist") and hasattr(kind, "__array__"):
        return value.tolist()
    for atom in (int, float, str, bytes):
        if isinstance(value, atom):
            return atom.__getnewargs__(value)[0]  # type: ignore[arg-type, unused-ignore]
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, (io.StringIO, io.BytesIO)):
        return "<closed>" if value.closed else value.getvalue()
    if isinstance(value, BaseException):
        return (kind.__name__, str(value))
    if isinstance(value, abc.Mapping):
        return dict(value.items())
    if isinstance(value, tuple):
        return tuple(value)
    if isinstance(value, abc.Set):
        return _read_set(value)
    if hasattr(kind, "__next__") or isinstance(value, abc.Sequence):
        return drained(value)
    if hasattr(kind, "__array__"):
        return (value.__array__().tolist(), _text(value))
    if hasattr(kind, "__iter__"):
        return _read_collection(value)
    if hasattr(kind, "__dataclass_fields__"):
        return _public_attributes(value)
    if kind.__repr__ is not object.__repr__:
        return _text(value)
    return (_text(value), _public_attributes(value))


def _read_set(value: abc.Set[Any]) -> Any:
    items = list(value)
    try:
        return set(items)
    except TypeError:
        return items


def _read_sparse(matrix: Any) -> Any:
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return (entries.shape, dict(zip(zip(entries.row.tolist(), entries.col.tolist()), entries.data.tolist())))


def _read_collection(value: Any) -> Any:
    """A collection that can be indexed by its own items, such as a graph, is read as a mapping."""
    try:
        items = drained(value)
    except (TypeError, NotImplementedError):
        return _text(value)
    if hasattr(type(value), "__getitem__"):
        try:
            return {item: value[item] for item in items}
        except Exception:
            return items
    return items


def _text(value: Any) -> str:
    kind = type(value)
    if kind.__repr__ is not object.__repr__:
        return ADDRESS.sub("", repr(value))
    return ADDRESS.sub("", str(value)) if kind.__str__ is not object.__str__ else ""


def _public_attributes(value: Any) -> dict[str, Any]:
    found = {}
    for name in dir(value):
        if name.startswith("_"):
            continue
        try:
            attribute = getattr(value, name)
        except Exception:
            continue
        # A property can make new objects without end, so only its simple values count.
        computed = isinstance(getattr(type(value), name, None), property)
        if not callable(attribute) and (not computed or _is_simple(attribute)):
            found[name] = attribute
    return found


def _is_simple(value: Any) -> bool:
    if type(value) is dict:
        return _is_simple(list(value.items()))
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_simple, value))
    return isinstance(value, ATOMS)
