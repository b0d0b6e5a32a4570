"""Profiles a target, and replies with the tree's functions that it runs and the edits that could be made in them."""

from __future__ import annotations

import functools
import time
from typing import Any

from ..changes.outline import parse
from ..exchange import read_json, tree_root, write_json
from ..relevance import words_in
from ..sources import read_bytes
from .deletions import Deletions
from .profile import sample_stacks, trace_calls
from .running import in_fork
from .scopes import Scope, Text, find_scopes
from .wrappers import cache, spoilers

#: A function that is neither changed nor a caller of one is edited if it has this share of the time.
LEAST_SHARE = 0.05
MOST_EDITED = 60


class _Tree:
    """Parses files as they are asked for."""

    def __init__(self) -> None:
        self.texts: dict[str, Text] = {}
        self.notes: list[str] = []
        #: The path of each scope that has been asked for.
        self.seen: dict[Scope, str] = {}
        #: Stacks of paths and lines, from the outermost.
        self.ways: list[list[list[Any]]] = []
        self._lines: dict[str, dict[int, Scope]] = {}

    def scope_at(self, path: str, line: int) -> Scope | None:
        if path not in self._lines:
            data = read_bytes(tree_root(), path)
            module = parse(data) if data.decode("utf-8", "replace").encode() == data else None
            if module is None:
                self.notes.append(f"{path} is not Python in UTF-8, so it is not edited")
            self.texts[path] = Text(data)
            scopes = find_scopes(module) if module else []
            self._lines[path] = {at: each for each in scopes for at in range(each.first_line, each.last_line + 1)}
        scope = self._lines[path].get(line)
        if scope:
            self.seen.update({scope: path, scope.outer: path})
        return scope

    def add_stack(self, stack: list[list[Any]], share: float) -> None:
        lines: dict[Scope, set[int]] = {}
        for path, line in stack:
            scope = self.scope_at(path, line)
            if scope:
                lines.setdefault(scope, set()).add(line)
        for scope, own in lines.items():
            scope.costs[frozenset(own)] = scope.costs.get(frozenset(own), 0.0) + share
            scope.lines |= own
        scopes = list(lines)
        for callee, caller in zip(scopes, scopes[1:]):
            callee.outer.callers.add(caller.outer)
        if scopes:
            scopes[0].outer.own += share

    def add_trace(self, trace: dict[str, Any]) -> None:
        scope = None if trace["name"] == "<module>" else self.scope_at(trace["path"], trace["line"])
        if scope is None:
            return
        scope.lines.update(trace["lines"])
        scope.outer.callers.update(caller.outer for place in trace["callers"] if (caller := self.scope_at(*place)))
        self.ways.append(trace["way"])
        # Lambdas and comprehensions have code objects too.
        if not scope.is_module and scope.node.name == trace["name"]:
            scope.names, scope.result = trace["names"], trace["result"]
            scope.complete, scope.repeated = trace["complete"], trace["repeated"]

    def list_stacks(self) -> list[list[Scope]]:
        """Without decorators' wrappers. It asks for no new scope, since those that have been seen decide the edits."""
        stacks = []
        for way in self.ways:
            stack: list[Scope] = []
            for path, line in reversed(way):
                scope = self._lines.get(path, {}).get(line)
                if scope and scope in self.seen and not (stack and _is_wrapper(self.texts[path], scope, stack[-1])):
                    stack.append(scope)
            stacks.append(stack[::-1])
        return stacks


@functools.lru_cache(maxsize=None)
def _is_wrapper(text: Text, caller: Scope, callee: Scope) -> bool:
    """It takes any arguments, and calls a decorated function whose name it does not know."""
    if caller.is_module or callee.is_module or not (caller.node.args.vararg and callee.node.decorator_list):
        return False
    return callee.node.name not in words_in(text.of(caller.node))


def main(arguments: list[str]) -> None:
    request = read_json(arguments[0])
    deadline = time.monotonic() + request["seconds"]
    tree = _Tree()
    profile = in_fork(lambda: sample_stacks(request), deadline)
    if profile is None:
        tree.notes.append("the target could not be profiled, so only changed functions are edited")
    else:
        for stack, share in profile["stacks"]:
            tree.add_stack(stack, share)
        tree.ways += profile["ways"]
        for trace in in_fork(lambda: trace_calls(request, 3 * profile["seconds"] + 0.5), deadline) or []:
            tree.add_trace(trace)

    def is_changed(scope: Scope) -> bool:
        places = [each for each in request["changed"] if each["path"] == tree.seen[scope] and not scope.is_module]
        return any(each["first_line"] <= scope.first_line <= each["last_line"] for each in places)

    # As when the work is done in another process.
    is_blind = not tree.seen
    if is_blind:
        for place in request["changed"]:
            tree.scope_at(place["path"], place["first_line"])
    changed = [scope for scope in tree.seen if is_changed(scope)]
    costly = sorted(tree.seen, key=lambda scope: -sum(scope.costs.values()))
    callers = [scope.outer for scope in changed]
    for scope in callers:
        callers += sorted(scope.callers.difference(callers), key=costly.index)
    wanted = [scope for scope in costly if scope in changed or sum(scope.costs.values()) >= LEAST_SHARE]
    edited = list(dict.fromkeys([*sorted(wanted, key=lambda scope: scope not in changed), *callers] or costly))

    functions = [scope for scope in tree.seen if scope.outer is scope]
    numbers = {scope: number for number, scope in enumerate(functions)}
    edits = []
    for scope in edited[:MOST_EDITED]:
        text = tree.texts[tree.seen[scope]]
        for edit in (*Deletions(scope, text).find(), *spoilers(scope, text), *cache(scope, text)):
            edits.append({**edit, "owner": numbers[scope.outer], **({"share": None} if is_blind else {})})
    described = [
        {
            "path": tree.seen[scope],
            "name": scope.name,
            "first_line": scope.first_line,
            "last_line": scope.last_line,
            "own": None if is_blind or scope.is_module else scope.own,
            "callers": sorted(numbers[caller] for caller in scope.callers),
        }
        for scope in functions
    ]
    stacks = sorted({tuple(numbers[scope.outer] for scope in stack) for stack in tree.list_stacks()})
    write_json(arguments[1], {"functions": described, "stacks": stacks, "edits": edits, "notes": tree.notes})
