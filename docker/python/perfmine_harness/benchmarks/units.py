"""Lists a suite's classes and functions without importing it, since an import can be slow or need the network."""

from __future__ import annotations

import ast
import re
import textwrap
from dataclasses import dataclass
from typing import Any, Iterator

from ..changes.outline import FUNCTIONS, dotted_name, parse
from ..relevance import Relevance, words_in
from .adapter.asv import NAME

LONGEST_QUOTATION_LINES = 20
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass
class Unit:
    """What is loaded in one go: an ASV class or function, or a test."""

    adapter: str
    #: In the folder beside the workload.
    path: str
    #: In the repository.
    origin: str
    name: str
    #: The module as the workload will have it.
    text: str
    #: How likely each function is to reach changed code, by its own name.
    scores: dict[str, float]
    score: float

    def find_score(self, benchmark: str) -> float:
        return self.scores.get(benchmark.rpartition(".")[2], self.score)

    def quote_source(self, benchmark: str) -> list[str]:
        """The first lines of a benchmark, if this module defines it."""
        functions = dict(_functions(parse(self.text.encode()) or ast.Module([], [])))
        inherited = (node for node in functions.values() if node.name == benchmark.rpartition(".")[2])
        node = functions.get(benchmark) or next(inherited, None)
        lines = _LINE.findall(self.text)[node.lineno - 1 : node.end_lineno] if node else []
        shown = textwrap.dedent("".join(lines)).splitlines()
        return shown if len(shown) <= LONGEST_QUOTATION_LINES else [*shown[:LONGEST_QUOTATION_LINES], "    ..."]


def units_in(adapter: str, path: str, origin: str, text: str, relevance: Relevance, is_edited: bool) -> Iterator[Unit]:
    tree = parse(text.encode())
    if tree is None:
        return
    if adapter == "asv":
        for node in filter(_is_asv_unit, tree.body):
            name = getattr(node, "name", "")
            # Class bodies often build large inputs, and every sample would wait for those of the whole module.
            others = [unit for unit in tree.body if _is_asv_unit(unit) and getattr(unit, "name", "") != name]
            alone = _without_unused(text, others)
            scores = {member: score for (_, member), score in relevance.of_definitions(alone).items()}
            if not name.startswith("_") and (getattr(node, "bases", None) or any(map(NAME.match, scores))):
                score = max((s for member, s in scores.items() if NAME.match(member)), default=max(scores.values()))
                yield Unit(adapter, path, origin, name, alone, scores, score)
        return
    by_owner = relevance.of_definitions(text)
    marked = _marked_owners(tree)
    for name, function in _functions(tree):
        is_fixture = any("fixture" in ast.dump(decorator) for decorator in function.decorator_list)
        takes_fixture = any(argument.arg == "benchmark" for argument in function.args.args)
        is_marked = name.rpartition(".")[0] in marked or "" in marked or any(map(_has_mark, function.decorator_list))
        is_benchmark = takes_fixture or (is_marked and function.name.startswith("test"))
        if is_benchmark and not is_fixture and not function.name.startswith("_"):
            score = by_owner.get((name.rpartition(".")[0], function.name), 0.0)
            # A solver may be shown the module, and the commit's tests tell what it changed.
            alone = _without_unused(text, _list_other_tests(tree, name)) if is_edited else text
            yield Unit(adapter, path, origin, name, alone, {}, score)


def _marked_owners(tree: ast.Module) -> set[str]:
    """The classes whose tests all have the `benchmark` mark, and "" if the module's do."""
    owners = set()
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and any(map(_has_mark, node.decorator_list)):
            owners.add(node.name)
        elif isinstance(node, ast.Assign) and dotted_name(node.targets[0]) == "pytestmark" and _has_mark(node.value):
            owners.add("")
    return owners


def _has_mark(expression: ast.AST) -> bool:
    return any(dotted_name(node).endswith("mark.benchmark") for node in ast.walk(expression))


def _functions(tree: ast.Module) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    for node in tree.body:
        if isinstance(node, FUNCTIONS):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from ((f"{node.name}.{child.name}", child) for child in node.body if isinstance(child, FUNCTIONS))


def _is_asv_unit(node: ast.AST) -> bool:
    return isinstance(node, ast.ClassDef) or (isinstance(node, FUNCTIONS) and NAME.match(node.name) is not None)


def _list_other_tests(tree: ast.Module, name: str) -> list[Any]:
    owner, _, function = name.rpartition(".")
    methods = [
        each for node in tree.body if isinstance(node, ast.ClassDef) and node.name == owner for each in node.body
    ]
    definitions = [node for node in (*tree.body, *methods) if isinstance(node, (ast.ClassDef, *FUNCTIONS))]
    return [node for node in definitions if node.name.lower().startswith("test") and node.name not in (owner, function)]


def _without_unused(text: str, definitions: list[Any]) -> str:
    """Cuts those of the classes and functions that the rest of the text does not mention."""
    lines = _LINE.findall(text)
    spans = {
        node.name: range(min(part.lineno for part in (node, *node.decorator_list)) - 1, node.end_lineno or 0)
        for node in definitions
    }
    while True:
        dropped = {number for span in spans.values() for number in span}
        kept = [line for n, line in enumerate(lines) if n not in dropped and (line.strip() or not _after(n, dropped))]
        needed = words_in("".join(kept)) & spans.keys()
        if not needed:
            return "".join(kept)
        spans = {other: span for other, span in spans.items() if other not in needed}


def _after(number: int, dropped: set[int]) -> bool:
    return any(number - distance in dropped for distance in (1, 2))
