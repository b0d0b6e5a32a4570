"""Reads an object as plain data, through its public face only, since private layouts change across a commit."""

from __future__ import annotations

import collections.abc as abc
import enum
import io
import itertools
import re
import types
from typing import Any, Callable

MAX_DRAINED_ITEMS = 5_000_000
ADDRESS = re.compile(r"\b(at|id=?) ?0x[0-9a-fA-F]{6,}")
ATOMS = (type(None), bool, int, float, str, bytes)
CODE = (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)

Reader = Callable[[Any], Any]


def drained(iterator: abc.Iterable[Any]) -> list[Any]:
    items = list(itertools.islice(iterator, MAX_DRAINED_ITEMS + 1))
    if len(items) > MAX_DRAINED_ITEMS:
        raise OverflowError(f"an iterator in the result has more than {MAX_DRAINED_ITEMS:,} items")
    return items


def reader_for(kind: Any, drain: bool) -> Reader:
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
        return lambda mapping: dict(kind.items(mapping))
    if issubclass(kind, tuple):
        return tuple
    if issubclass(kind, abc.Set):
        return _read_set
    if hasattr(kind, "__next__") or issubclass(kind, abc.Sequence):
        return drained
    if hasattr(kind, "__array__"):
        return lambda value: (value.__array__().tolist(), _text(value))
    if hasattr(kind, "__iter__"):
        return read_collection
    if hasattr(kind, "__dataclass_fields__"):
        return _public_attributes
    if overrides(kind, object, "__repr__"):
        return _text
    return lambda value: (_text(value), _public_attributes(value))


def overrides(kind: type, parent: type, method: str) -> bool:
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


def mappings_of(value: Any) -> dict[str, Any]:
    """What a collection shows beside its items, such as a graph's node data: its public mappings of plain data."""
    found = {}
    for name in _public_names(value):
        try:
            attribute = getattr(value, name)
            if isinstance(attribute, abc.Mapping) and all(map(_is_simple, attribute.values())):
                found[name] = dict(attribute.items())
        except Exception:
            continue
    return {name: mapping for name, mapping in found.items() if mapping}


def read_collection(value: Any) -> Any:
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
    if overrides(kind, object, "__repr__"):
        return ADDRESS.sub("", repr(value)).replace(str(id(value)), "")
    return ADDRESS.sub("", str(value)) if overrides(kind, object, "__str__") else ""


def _public_names(value: Any) -> list[str]:
    """A class's constants say nothing about one result, and optimizations often add a table of them."""

    def is_constant(name: str) -> bool:
        shared = name.isupper() and hasattr(type(value), name) and name not in getattr(value, "__dict__", ())
        return shared and not hasattr(getattr(type(value), name), "__get__")

    return [name for name in dir(value) if not name.startswith("_") and not is_constant(name)]


def _public_attributes(value: Any) -> dict[str, Any]:
    found = {}
    for name in _public_names(value):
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
