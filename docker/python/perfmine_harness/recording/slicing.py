"""Cuts a short program out of a test's steps: one call that reaches changed code, and what it depends on."""

from __future__ import annotations

import collections
import itertools
from dataclasses import replace
from typing import Collection, Iterator

from .folding import fold_lists, fold_queries, fold_statements
from .names import HARMLESS_MODULES
from .orders import OpenOrders
from .plain import literal
from .terms import (
    HASHED,
    Form,
    Name,
    Program,
    Step,
    Term,
    Unwritable,
    Variable,
    builtin,
    call,
    is_definition,
    leaves,
    make_tuple,
    substitute,
)

MAX_STEPS = 700
MAX_READERS = 3
MAX_CONSUMERS = 6
MIN_QUERIES = 3
MAX_QUERIES = 60
# An object as simple as `Point(text)` needs no name of its own.
MAX_INLINE_LEAVES = 2


def slice_programs(steps: list[Step], origin: str, orders: OpenOrders) -> Iterator[Program | Unwritable]:
    for queries in _list_sequences(steps):
        yield from (each for each in _programs(queries[0], queries, origin, orders, True) if isinstance(each, Program))
    seen = set()
    for step in steps:
        for outputs in endings(step) if step.reach else ():
            if tuple(outputs) not in seen:
                seen.add(tuple(outputs))
                yield from _programs(step, shortened(outputs), origin, orders)


def _list_sequences(steps: list[Step]) -> Iterator[list[Step]]:
    """Like queries on one object. An index or a cache pays only over several."""
    groups = collections.defaultdict(list)
    for step in steps:
        if step.reach and step.needs and not (step.effect or step.lazy or is_written_in_place(step)):
            groups[step.api, list(step.needs[0].owners())[-1]].append(step)
    return (group[:MAX_QUERIES] for group in groups.values() if len(group) >= MIN_QUERIES)


def endings(step: Step) -> Iterator[list[Step]]:
    """The steps whose results a program could return, so as to show what this step did."""
    if step.lazy:
        yield [_without_check(each) for each in _consumers(step)] or [step]
        return
    if step.view and not step.plain and any(user.api == step.api for user in step.users):
        return
    yield [_without_check(step)]
    if not step.plain:
        # What the test reads from an object is plain data, and cheaper to compare than the object.
        readers = [user for user in step.users if user.plain and not user.effect and len(user.needs) == 1]
        yield from ([reader] for reader in readers[:MAX_READERS] if is_only_a_reader(reader))
    changed = shown_by(step)
    if changed is not step and hasattr(changed.kind, "__iter__"):
        # Such an object is read inside the clock if it is returned, which can take far longer than the change.
        later = [user for user in changed.users if user.index > step.index and user.plain and not user.effect]
        yield from ([reader] for reader in later[:1] if len(reader.needs) == 1 and is_only_a_reader(reader))


def is_only_a_reader(step: Step) -> bool:
    """One that runs edited code is the subject of a program of its own, and a comparison is the test's check."""
    return not step.entered and not step.api.endswith(("==", "!="))


def _without_check(step: Step) -> Step:
    """`all(map(isclose, f(x), expected))` becomes `list(f(x))`. With other inputs the check would fail at once."""
    if not _calls(step, "all") or not step.needs or not step.needs[0].lazy:
        return step
    source = step.needs[0]
    while _calls(source, "map") or _calls(source, "zip"):
        inner = [need for need in source.needs if need.lazy and need.library]
        if not inner:
            break
        source = inner[0]
    listed = call(builtin("list"), source)
    return Step(step.index, listed, needs=[source], plain=True, kind=list, reach=step.reach, seconds=step.seconds)


def _calls(step: Step, name: str) -> bool:
    return isinstance(step.term, Form) and step.term.parts[:1] == (builtin(name),)


def _consumers(step: Step) -> list[Step]:
    """An iterator is read as far as the test read it, since it may have no end."""
    found: list[Step] = []
    for user in step.users:
        is_method = user.view and not user.plain and user.api != step.api
        found += _consumers(user) if user.lazy or is_method else [user]
    return sorted(set(found), key=lambda each: each.index)[: MAX_CONSUMERS * 10]


def needed_by(outputs: list[Step]) -> list[Step]:
    last = outputs[-1].index
    found: set[Step] = set()
    waiting = list(outputs)
    while waiting and len(found) <= MAX_STEPS:
        step = waiting.pop()
        if step not in found:
            found.add(step)
            waiting += step.needs
            waiting += [change for change in step.changed_by if change.index < last]
    return sorted(found, key=lambda each: each.index)


def _programs(
    subject: Step, outputs: list[Step], origin: str, orders: OpenOrders, is_sequence: bool = False
) -> Iterator[Program | Unwritable]:
    """One that builds its objects in `setup`, and one that builds them in `run` if that too runs changed code."""
    steps = needed_by(outputs)
    if len(steps) > MAX_STEPS:
        yield Unwritable("too many earlier calls")
        return
    returned = list(dict.fromkeys(map(shown_by, outputs)))
    api = name_api(subject)
    is_direct = subject.entered.replace(".__init__", "").rpartition(".")[2] == api.rpartition(".")[2]
    reach = 3 if is_direct else max(step.reach for step in [subject, *steps])

    def write(early: list[Step]) -> Program | Unwritable:
        named = _handed_over(early, steps).union(step for step in early if is_definition(step.term))
        arranged = arrange(steps, returned, orders, named)
        if isinstance(arranged, Unwritable):
            return arranged
        result = fold_queries(arranged[1]) if is_sequence else fold_lists(arranged[1])
        before = fold_statements([term for step, term in arranged[0].items() if step in early])
        after = fold_statements([term for step, term in arranged[0].items() if step not in early])
        if result is None:
            return Unwritable("queries that differ in more than their data")
        return Program((*before, *after), result, api, origin, reach, sum(step.seconds for step in steps), len(before))

    whole = write([])
    early = _building(subject, steps)
    # A hash becomes a table of its inputs, which must be plain data.
    split = write(early) if early and isinstance(whole, Program) and not api.startswith("hash of") else None
    if not isinstance(whole, Program) or not isinstance(split, Program) or not split.prepared:
        yield whole
        return
    yield replace(split, hoisted=max(0, len(split.statements) - len(whole.statements)))
    # A comparison grows into a sort, which builds its objects.
    if any(step.reach for step in early) or api.endswith(("<", "<=", ">", ">=")):
        yield whole


def _building(subject: Step, steps: list[Step]) -> list[Step]:
    """The steps before the first call like the subject. An iterator does its work later, so they end at one."""

    def is_early(step: Step) -> bool:
        return step.index < subject.index and not step.lazy and not (step.reach and step.api == subject.api)

    return list(itertools.takewhile(is_early, steps))


def _handed_over(early: list[Step], steps: list[Step]) -> set[Step]:
    """The early steps whose results `run` uses."""
    needs = (need for step in steps[len(early) :] for need in step.needs)
    return {owner for need in needs for owner in need.owners() if not owner.view}.intersection(early)


def name_api(subject: Step) -> str:
    """`list(f(x))` is named after `f`."""
    while not subject.view and (not subject.api or " " in subject.api):
        sources = [need for need in subject.needs if need.lazy and (need.library or not need.api)]
        if not sources:
            break
        subject = sources[-1]
    names = [leaf for leaf in leaves([subject.term]) if isinstance(leaf, Name) and leaf.module not in HARMLESS_MODULES]
    return subject.api or next((name.attribute for name in names if name.attribute), "iteration")


def shortened(outputs: list[Step]) -> list[Step]:
    """Several `next(it)` become one slice, whose length can grow."""
    first = outputs[0]
    if len(outputs) < 2 or not first.needs:
        return outputs[:MAX_CONSUMERS]
    if any(output.term != call(builtin("next"), first.needs[0]) for output in outputs):
        return outputs[:MAX_CONSUMERS]
    taken = call(Name("itertools", "islice"), first.needs[0], literal(len(outputs), "count"))
    reach = max(output.reach for output in outputs)
    listed = call(builtin("list"), taken)
    return [Step(outputs[-1].index, listed, needs=first.needs, plain=True, kind=list, reach=reach)]


def shown_by(output: Step) -> Step:
    """Where a call is made for its effect and gives no data, the object that it changed is the result."""
    gives_data = output.plain and not output.void
    return list(output.needs[0].owners())[-1] if output.effect and output.needs and not gives_data else output


def _name_for(step: Step) -> str:
    called = step.api.rpartition(".")[2]
    return called.lower() if called[:1].isupper() else "result"


def is_written_in_place(step: Step) -> bool:
    """Such as a bound method, which is written out wherever it is used."""
    return step.view and not step.plain


def arrange(
    steps: list[Step], returned: list[Step], orders: OpenOrders, named: Collection[Step] = ()
) -> tuple[dict[Step, Term], Term] | Unwritable:
    """The statements, by their steps, and the result.

    A step that is used once is written where it is used, unless it is to be `named` or would move past an effect.
    """
    for leaf in leaves(step.term for step in steps):
        if isinstance(leaf, Unwritable):
            return leaf
    uses = collections.Counter(leaf for leaf in leaves([s.term for s in steps] + [*returned]) if isinstance(leaf, Step))
    used_at = {need: step.index for step in steps for need in step.needs}
    effects = [step.index for step in steps if step.effect]
    written: dict[Term, Term] = {}
    statements: dict[Step, Term] = {}
    for step in steps:
        term = fold_lists(substitute(step.term, lambda leaf: written.get(leaf, leaf)))
        overtaken = any(step.index < effect < used_at.get(step, steps[-1].index + 1) for effect in effects)
        is_named_object = step.name and step.library and not step.plain and not step.lazy and step not in returned
        is_named_object = is_named_object and len(list(leaves([term]))) > MAX_INLINE_LEAVES
        needs_name = overtaken or is_named_object or step in named
        if step.effect and not uses[step]:
            statements[step] = term
        elif is_written_in_place(step) or (uses[step] == 1 and not needs_name):
            written[step] = term
        else:
            written[step] = Variable(step.name or _name_for(step))
            statements[step] = Form("{0} = {1}", (written[step], term))
    results = [call(builtin("list"), written[s]) if s.lazy and not s.users else written[s] for s in returned]
    results = [_without_hash(orders.without_order(step, term)) for step, term in zip(returned, results)]
    unwritable = next((term for term in results if isinstance(term, Unwritable)), None)
    return unwritable or (statements, results[0] if len(results) == 1 else make_tuple(results))


def _without_hash(term: Term) -> Term:
    is_hash = isinstance(term, Form) and term.parts[:1] == (builtin("hash"),)
    return Form(HASHED, term.parts[1:]) if isinstance(term, Form) and is_hash else term
