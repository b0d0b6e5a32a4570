"""The model of recorded calls: expressions that can be written out again as source."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Callable, Iterable, Iterator, Union

# Hashes an object without showing the hash, whose value is no part of anyone's behaviour.
HASHED = "len({{{0}}})"
DEFINING = "define_"


@dataclass(frozen=True)
class Literal:
    """Plain data, as it was when the call began. Only literals grow."""

    source: str
    value: Any = field(compare=False)
    # The parameter that it was passed for.
    label: str = field(default="", compare=False)
    # Numbers are told apart by their parameter, because they are often equal by chance.
    role: str = ""
    # It was passed by keyword, so it is more likely an option than data.
    option: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Name:
    """Something that can be imported. With no attribute it is the module itself."""

    module: str
    attribute: str = ""


@dataclass(frozen=True, eq=False)
class Variable:
    """Gets a name of its own, near to the hint, when the script is written."""

    hint: str


@dataclass(frozen=True)
class Form:
    """Any syntax, as a format string over its parts. `{0:operand}` puts a loose part in brackets."""

    template: str
    parts: tuple[Term, ...] = ()
    loose: bool = False


@dataclass(frozen=True)
class Unwritable:
    reason: str


@dataclass(frozen=True)
class Helper:
    """A function that the script defines. `source` is all that follows its name."""

    hint: str
    source: str


@dataclass(eq=False)
class Step:
    """One operation of a test. As a term it stands for the operation's result."""

    index: float
    term: Term
    # The public function, method or operator.
    api: str = ""
    # It involves the repository's code, itself or through an argument.
    library: bool = False
    # It reads an attribute or an item, so changing its result changes what it was read from.
    view: bool = False
    # It is made for its effect.
    effect: bool = False
    # Its result is None.
    void: bool = False
    # Its result is an iterator, or holds one.
    lazy: bool = False
    # Its result is plain data.
    plain: bool = False
    # The type of its result.
    kind: type = object
    # It raised an error. Only probes are made of such a step.
    raised: bool = False
    # What the test called the result.
    name: str = ""
    # 0: no changed code ran. 1: code that depends on an edit ran. 2: edited code ran.
    reach: int = 0
    # The first edited function that ran.
    entered: str = ""
    # For probes: the path and the name of each changed function that ran.
    reached: set[tuple[str, str]] = field(default_factory=set)
    seconds: float = 0.0
    needs: list[Step] = field(default_factory=list)
    users: list[Step] = field(default_factory=list)
    changed_by: list[Step] = field(default_factory=list)

    def owners(self) -> Iterator[Step]:
        """Itself, and the objects that it is a view of."""
        yield self
        if self.view and self.needs:
            yield from self.needs[0].owners()


Term = Union[Literal, Name, Variable, Form, Unwritable, Helper, Step]


@dataclass(frozen=True)
class Program:
    """The calls of a workload."""

    statements: tuple[Term, ...]
    result: Term
    api: str
    origin: str
    # The highest of its steps, or 3 if `api` is itself an edited function.
    reach: int
    seconds: float
    # So many of the statements build objects in `setup`. The rest are in `run`.
    prepared: int = 0
    # So many of those would be written in place, if all were in `run`.
    hoisted: int = 0

    def terms(self) -> tuple[Term, ...]:
        return (*self.statements, self.result)

    def literals(self) -> list[Literal]:
        """In order of appearance, with repeats."""
        return [leaf for leaf in leaves(self.terms()) if isinstance(leaf, Literal)]


def leaves(terms: Iterable[Term]) -> Iterator[Term]:
    for term in terms:
        if isinstance(term, Form):
            yield from leaves(term.parts)
        else:
            yield term


def substitute(term: Term, change: Callable[[Term], Term]) -> Term:
    """Replaces each leaf, from left to right."""
    if isinstance(term, Form):
        return replace(term, parts=tuple(substitute(part, change) for part in term.parts))
    return change(term)


def is_definition(term: Term) -> bool:
    """It calls a helper that gives one of the test's own classes or functions."""
    callee = term.parts[0] if isinstance(term, Form) and term.parts else None
    return isinstance(callee, Helper) and callee.hint.startswith(DEFINING)


def escaped(text: str) -> str:
    """Text that stands for itself in a template."""
    return text.replace("{", "{{").replace("}", "}}")


def holes(count: int, start: int = 0) -> str:
    return ", ".join(f"{{{position}}}" for position in range(start, start + count))


def call(callee: Term, *arguments: Term) -> Form:
    return Form(f"{{0:operand}}({holes(len(arguments), 1)})", (callee, *arguments))


def make_tuple(parts: Iterable[Term]) -> Form:
    parts = tuple(parts)
    return Form("({0},)" if len(parts) == 1 else f"({holes(len(parts))})", parts)


def builtin(name: str) -> Name:
    return Name("builtins", name)
