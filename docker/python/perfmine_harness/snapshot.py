"""Freezes a result as plain data, reading the repository's objects through their public face only.

Private layouts change across a commit, so no object is pickled as itself. The pickler only serves as a walker that
passes over built-in containers at the speed of C and calls back for everything else.
"""

from __future__ import annotations

import collections
import collections.abc as abc
import enum
import gc
import io
import itertools
import pickle
import re
import sys
import types
from typing import Any, Callable, NamedTuple

from .exchange import tree_root

MAX_DRAINED_ITEMS = 5_000_000
ADDRESS = re.compile(r"\b(at|id=?) ?0x[0-9a-fA-F]{6,}")
ATOMS = (type(None), bool, int, float, str, bytes)
CODE = (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)
EAGER: tuple[type, ...] = (
    *(collections.deque, collections.Counter, collections.OrderedDict, collections.defaultdict),
    *(complex, range, bytearray, type({}.keys()), type({}.values()), type({}.items())),
)
NUMBER_MODULES = ("fractions", "decimal", "datetime", "numpy")

Reader = Callable[[Any], Any]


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
    """Without `drain`, iterators and ranges are not run through: those among the inputs may be endless."""
    buffer = io.BytesIO()
    walker = _Walker(buffer, drain)
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, 5_000))
    # The copies made here would set off collections, whose cost has nothing to do with the code being timed.
    gc.disable()
    try:
        walker.dump(value)
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()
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
        # Chosen once for each type, since this may run inside the clock. The type is held so that its id stays its own.
        self._readers: dict[int, tuple[type, Reader]] = {}

    def reducer_override(self, value: Any) -> Any:
        if value is Box:
            return NotImplemented
        kind = type(value)
        known = self._readers.get(id(kind))
        if known is None:
            self.lazy = self.lazy or not _is_eager(kind)
            known = self._readers[id(kind)] = (kind, _reader_for(kind, self.drain))
        # As state rather than as an argument, so that objects may refer to each other.
        return Box, (), {"value": known[1](value)}


def _is_eager(kind: Any) -> bool:
    """Whether reading a value of this type runs none of the repository's code, whatever its items may need."""
    if kind in EAGER:
        return True
    if hasattr(kind, "__next__") or issubclass(kind, enum.Enum):
        return False
    if issubclass(kind, tuple) and not any(hasattr(kind, name) for name in ("tocoo", "__array__")):
        return not _overrides(kind, tuple, "__iter__")
    if str(kind.__module__).partition(".")[0] not in NUMBER_MODULES:
        return False
    module = sys.modules.get(kind.__module__)
    return module is not None and not str(getattr(module, "__file__", "")).startswith(tree_root())


def _reader_for(kind: Any, drain: bool) -> Reader:
    if not drain and hasattr(kind, "__next__"):
        return lambda _: "<iterator>"
    if not drain and kind is range:
        return repr
    if issubclass(kind, enum.Enum):
        return lambda member: str(member.name)
    if issubclass(kind, CODE):
        return lambda code: "<code>" if code.__name__.startswith(("_", "<")) else f"<{code.__name__}>"
    if issubclass(kind, complex):
        return lambda number: ("complex", float(number.real), float(number.imag))
    if hasattr(kind, "tocoo"):
        return _read_sparse
    if hasattr(kind, "tolist") and hasattr(kind, "__array__"):
        return lambda array: array.tolist()
    atom: Any = next((atom for atom in (int, float, str, bytes) if issubclass(kind, atom)), None)
    if atom is not None:
        return lambda value: atom.__getnewargs__(value)[0]
    if issubclass(kind, (bytearray, memoryview)):
        return bytes
    if issubclass(kind, (io.StringIO, io.BytesIO)):
        return lambda file: "<closed>" if file.closed else file.getvalue()
    if issubclass(kind, BaseException):
        return lambda error: (kind.__name__, str(error))
    if issubclass(kind, abc.Mapping):
        return lambda mapping: dict(mapping.items())
    if issubclass(kind, tuple):
        return tuple
    if issubclass(kind, abc.Set):
        return _read_set
    if hasattr(kind, "__next__") or issubclass(kind, abc.Sequence):
        return drained
    if hasattr(kind, "__array__"):
        return lambda value: (value.__array__().tolist(), _text(value))
    if hasattr(kind, "__iter__"):
        return _read_collection
    if hasattr(kind, "__dataclass_fields__"):
        return _public_attributes
    if _overrides(kind, object, "__repr__"):
        return _text
    return lambda value: (_text(value), _public_attributes(value))


def _overrides(kind: type, parent: type, method: str) -> bool:
    return getattr(kind, method) is not getattr(parent, method)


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
    if _overrides(kind, object, "__repr__"):
        return ADDRESS.sub("", repr(value)).replace(str(id(value)), "")
    return ADDRESS.sub("", str(value)) if _overrides(kind, object, "__str__") else ""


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
