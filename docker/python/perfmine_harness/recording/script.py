"""Writes a program and the making of its inputs as a workload script."""

from __future__ import annotations

import builtins
import itertools
import keyword
import re
import textwrap
from dataclasses import dataclass, field
from typing import Iterable

from ..django_setup import SCRIPT_OPENING
from .names import HARMLESS_MODULES
from .terms import (
    HASHED,
    Form,
    Helper,
    Literal,
    Name,
    Program,
    Term,
    Variable,
    escaped,
    is_definition,
    leaves,
    substitute,
)

# src/ecosystems/python/workloads/recording/drafts.ts replaces this line once it has chosen a size.
SIZE_LINE = 'PARAMS = {"size": [1]}'
RESERVED = frozenset((*dir(builtins), *keyword.kwlist, "seed", "size", "rng", "random", "inputs", "setup", "run"))
THIRD_PARTY = ("numpy", "scipy", "pandas")
WIDTH = 110
MIXED_SIZES = "[size, *range(3, min(size, 16))]"


@dataclass(frozen=True)
class Inputs:
    """How `setup` makes the values that take the place of a program's literals."""

    # The source of an expression over `rng` and `size`, for each literal that is replaced.
    values: dict[Literal, str] = field(default_factory=dict)
    # Statements that come before those expressions.
    preamble: tuple[str, ...] = ()
    # Module-level lists, with the source of each item.
    tables: dict[str, list[str]] = field(default_factory=dict)
    # The values make one of `size` cases, numbered by `index`, and the program is run on each.
    many: bool = False
    # They are unlike what a user would pass, such as a name with thousands of parts.
    odd: bool = False
    # The program is run on values of the full size and of several small ones.
    mixed: bool = False
    # The source of further cases to mix in.
    examples: tuple[str, ...] = ()
    # The seed decides the order of the cases, and whether each case's two values change places.
    shuffled: bool = False
    swapped: bool = False


def write_script(program: Program, inputs: Inputs, aliases: dict[str, str]) -> str:
    variables: dict[Term, Term] = {literal: Variable(suggest_name(literal)) for literal in inputs.values}
    helpers = {leaf: Variable(leaf.hint) for leaf in leaves(program.terms()) if isinstance(leaf, Helper)}
    named: dict[Term, Term] = dict([*variables.items(), *helpers.items()])
    terms = [substitute(term, lambda leaf: named.get(leaf, leaf)) for term in program.terms()]
    writer = Writer(terms, aliases, {name for line in inputs.preamble for name in re.findall(r"^(\w+) =", line)})
    definitions = [f"def {writer.text(variable)}{helper.source}" for helper, variable in helpers.items()]
    made = {writer.text(variables[literal]): source for literal, source in inputs.values.items()}
    *statements, result = map(writer.text, terms)
    building, statements = statements[: program.prepared], statements[program.prepared :]
    early, late = set(leaves(terms[: program.prepared])), dict.fromkeys(leaves(terms[program.prepared :]))
    built = [writer.text(leaf) for leaf in late if leaf in _assigned(terms[: program.prepared])]
    passed = ", ".join([*built, *(writer.text(each) for each in variables.values() if each in late)])
    if not inputs.many and not inputs.mixed:
        setup, run = _once(made, list(inputs.preamble), building, passed, [*statements, f"return {result}"])
    else:
        last = terms[-1]
        hashed = writer.text(last.parts[0]) if isinstance(last, Form) and last.template == HASHED else None
        making, names, unpacking = _cases(made, inputs), ", ".join(made), []
        if built and not statements and early.isdisjoint(variables.values()):
            # No case changes the objects, so all share them.
            making = [*_kept_as_cases(making), *building, f"return {', '.join(built)}, cases"]
            unpacking = [f"{', '.join(built)}, cases = inputs"]
        elif building:
            # Users define a class once, and a library may keep a cache for each.
            count = _count_definitions(program, inputs)
            loop = _block(f"for {names} in cases", [*building[count:], f"built.append({_as_one(passed) or None})"])
            making = [*_kept_as_cases(making), *building[:count], "built = []", loop, "return built"]
            names = passed or "_"
        setup = write_function("setup(seed, size)", making)
        body = [*unpacking, *_over_cases(names, statements, hashed or result, bool(hashed))]
        run = write_function("run(inputs)" if unpacking else "run(cases)", body)
    if "rng." in setup:
        setup = setup.replace("\n", "\n    rng = random.Random(seed)\n", 1)
    constants = [SIZE_LINE] if made else []
    constants += [_table(name, items) for name, items in inputs.tables.items()]
    head = "\n\n".join(filter(None, [*writer.imports(uses_random="random." in setup), "\n".join(constants)]))
    return "\n\n\n".join([head, *definitions, setup, run]) + "\n"


def outline(program: Program) -> str:
    """Equal for programs that differ only in their data."""

    def kind(leaf: Term) -> Term:
        if isinstance(leaf, Helper):
            return Form(escaped(leaf.source))
        is_data = isinstance(leaf, Literal) and leaf.value is not None and not isinstance(leaf.value, bool)
        return Form(f"<{type(leaf.value).__name__}>") if isinstance(leaf, Literal) and is_data else leaf

    terms = [substitute(term, kind) for term in program.terms()]
    return "\n".join([str(program.prepared), *map(Writer(terms, {}, set(), anonymous=True).text, terms)])


def _assigned(statements: list[Term]) -> list[Term]:
    return [each.parts[0] for each in statements if isinstance(each, Form) and each.template == "{0} = {1}"]


def _count_definitions(program: Program, inputs: Inputs) -> int:
    """How many statements at the start define the test's classes and functions, whatever the inputs."""

    def defines(statement: Term) -> bool:
        is_fixed = inputs.values.keys().isdisjoint(leaves([statement]))
        return (
            is_fixed
            and isinstance(statement, Form)
            and bool(_assigned([statement]))
            and is_definition(statement.parts[1])
        )

    return len(list(itertools.takewhile(defines, program.statements[: program.prepared])))


def _once(
    made: dict[str, str], preamble: list[str], building: list[str], passed: str, body: list[str]
) -> tuple[str, str]:
    if passed in made and not building:
        making = [f"return {made[passed]}"]
    else:
        making = [*(f"{name} = {source}" for name, source in made.items()), *building, f"return {passed or None}"]
    setup = write_function("setup(seed, size)" if made else "setup(seed)", [*preamble, *making])
    if passed.isidentifier():
        return setup, write_function(f"run({passed})", body)
    return setup, write_function("run(inputs)", [*([f"{passed} = inputs"] if passed else []), *body])


def _kept_as_cases(making: list[str]) -> list[str]:
    return [re.sub("^return", "cases =", line) for line in making if line != "return cases"]


def _over_cases(names: str, statements: list[str], result: str, hashing: bool) -> list[str]:
    if not statements and len(result + names) < WIDTH - 30:
        if hashing:
            # A hash may change freely. Which of the cases are equal may not.
            return [f"return list({{{result}: {_as_one(names)} for {names} in cases}}.values())"]
        return [f"return [{result} for {names} in cases]"]
    loop = _block(f"for {names} in cases", [*statements, f"results.append({result})"])
    return ["results = []", loop, "return list(dict(zip(results, cases)).values())" if hashing else "return results"]


def _as_one(names: str) -> str:
    return f"({names})" if "," in names else names


def _cases(made: dict[str, str], inputs: Inputs) -> list[str]:
    counter = "i" if "[i %" in "".join([*inputs.preamble, *made.values()]) else "_"
    loop = f"for size in {MIXED_SIZES}" if inputs.mixed else f"for {counter} in range(size)"
    if len(made) > 1:
        case = f"rng.sample([{', '.join(made)}], 2)" if inputs.swapped else f"({', '.join(made)})"
        making = [*(f"{name} = {source}" for name, source in made.items()), f"cases.append({case})"]
    else:
        (source,) = made.values()
        if not inputs.preamble and not inputs.shuffled:
            line = f"return [{source} {loop}]"
            return [line] if len(line) < WIDTH else ["return [", f"    {source}", f"    {loop}", "]"]
        making = [f"cases.append({source})"]
    ending = ["rng.shuffle(cases)", "return cases"] if inputs.shuffled else ["return cases"]
    return [_table("cases", list(inputs.examples)), _block(loop, [*inputs.preamble, *making]), *ending]


def write_function(signature: str, body: list[str]) -> str:
    return _block(f"def {signature}", body)


def _block(head: str, body: list[str]) -> str:
    return f"{head}:\n" + textwrap.indent("\n".join(body), "    ")


def _table(name: str, items: list[str]) -> str:
    line = f"{name} = [{', '.join(items)}]"
    return line if len(line) <= WIDTH else f"{name} = [\n" + "".join(f"    {item},\n" for item in items) + "]"


def suggest_name(literal: Literal) -> str:
    if literal.label and literal.label not in ("args", "self", "iterables", "object", "obj"):
        return literal.label
    return {str: "text", bytes: "data", int: "n", float: "x", dict: "mapping"}.get(type(literal.value), "items")


class _Operand(str):
    """Text that needs brackets beside an operator."""

    def __format__(self, spec: str) -> str:
        return f"({self!s})" if spec else str(self)


class _Atom(str):
    def __format__(self, spec: str) -> str:
        return str(self)


class Writer:
    def __init__(
        self, terms: Iterable[Term], aliases: dict[str, str], taken: set[str], anonymous: bool = False
    ) -> None:
        self._taken = set(RESERVED) | taken | {"cases", "results", "built", "i"}
        self._anonymous = anonymous
        self._names: dict[Term, str] = {}
        self._modules: dict[str, str] = {}
        self._members: dict[str, list[str]] = {}
        for name in dict.fromkeys(leaf for leaf in leaves(terms) if isinstance(leaf, Name)):
            self._names[name] = self._import(name, aliases)

    def text(self, term: Term) -> str:
        if isinstance(term, Form):
            text = term.template.format(*map(self.text, term.parts))
            # A generator expression that is the only argument needs no brackets of its own.
            if term.template == "{0:operand}({1})" and _is_generator(term.parts[1]):
                text = self.text(term.parts[0]) + self.text(term.parts[1])
            return _Operand(text) if term.loose else _Atom(text)
        if isinstance(term, Literal):
            return _Operand(term.source) if term.source.startswith("-") else _Atom(term.source)
        if isinstance(term, Variable) and term not in self._names:
            self._names[term] = self._unused("value" if self._anonymous else term.hint)
        return _Atom(self._names[term])

    def imports(self, uses_random: bool) -> list[str]:
        """The standard library's, then the others."""
        modules = {**self._modules, "random": "random"} if uses_random else self._modules
        lines = [(m, f"import {m}" if m == alias else f"import {m} as {alias}") for m, alias in sorted(modules.items())]
        lines += [(m, f"from {m} import {', '.join(sorted(names))}") for m, names in sorted(self._members.items())]
        standard = [line for module, line in lines if module in HARMLESS_MODULES and not module.startswith(THIRD_PARTY)]
        return ["\n".join(standard), SCRIPT_OPENING + "\n".join(line for _, line in lines if line not in standard)]

    def _import(self, name: Name, aliases: dict[str, str]) -> str:
        if name.module == "builtins":
            return name.attribute
        whole = name.module in ("random", "operator", "math", "re", "json", "copy") or name.module.startswith(
            THIRD_PARTY
        )
        if name.module in aliases or whole or not name.attribute or name.attribute in self._taken:
            alias = self._modules.setdefault(name.module, aliases.get(name.module, name.module))
            self._taken.add(alias.partition(".")[0])
            return f"{alias}.{name.attribute}".rstrip(".")
        self._members.setdefault(name.module, []).append(name.attribute)
        self._taken.add(name.attribute)
        return name.attribute

    def _unused(self, hint: str) -> str:
        stem = hint.strip("_") if hint.strip("_").isidentifier() else "value"
        options = [stem, stem + "_"] if stem in RESERVED else [stem]
        options += [f"{stem}{number}" for number in range(2, len(self._taken) + 3)]
        name = next(option for option in options if option not in self._taken)
        self._taken.add(name)
        return name


def _is_generator(term: Term) -> bool:
    return isinstance(term, Form) and term.template.startswith("(") and " for " in term.template
