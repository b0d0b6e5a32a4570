"""Finds texts on which the changed code's work grows faster than the text.

Such a gain shows only on long texts of one shape, and timing each shape would take minutes. Counting the lines that run
shows the growth on a few copies. It cannot see work inside built-in functions.
"""

from __future__ import annotations

import itertools
import re
import sys
from collections import Counter
from time import process_time
from types import FrameType
from typing import Any, Container, Iterator, NamedTuple, Sequence

from ...limits import TimeLimitError, time_limit
from ...watch import Watch
from ..script import Inputs, write_script
from ..terms import Literal, Program
from .documents import list_blocks
from .texts import PARTS, Cut, find_document, list_cuts, make_inputs, repeat, with_numbers
from .values import in_turns, spread

# The calls of tests may have options that pass over most of a text, so the first blocks choose among them.
MAX_TRIED_CALLERS, TRIAL_BLOCKS, MAX_CALLERS = 10, 16, 2
MAX_CUTS_PER_BLOCK = 20
MAX_RECOUNTED = 16
MAX_FOUND = 6
# Of the time: for choosing blocks, and for those and a first count of their cuts.
SHARES = (0.35, 0.8)
SHORT_TEXT = 40
RUN_SECONDS = 1.0
FEW_COPIES, MORE_COPIES = 5, 20
# Work that is less curved than this has only crossed a threshold, or grows as a sort's does.
LEAST_CURVATURE = 0.15
FURTHER_PARTS = (
    ("element", re.compile(r"\"[^\"\n]*\"|'[^'\n]*'"), " "),
    ("element", re.compile(r"\w+ ?[^\w\s,'\"()\[\]{}]{1,3} ?"), ""),
)


class _Caller:
    """Runs a recorded program on any text, and counts the lines that run inside and below the changed functions."""

    def __init__(self, program: Program, document: Literal, aliases: dict[str, str], watch: Watch) -> None:
        self.program, self.document, self._watch = program, document, watch
        self.code = write_script(program, Inputs({document: "TEXT"}), aliases)
        self._script: dict[str, Any] = {}
        self._was_cut_short = False

    def count(self, text: str) -> Counter[tuple[str, int]] | None:
        """How often each line ran, or None if the text is refused. A run that is cut short gives its counts so far."""
        lines: Counter[tuple[str, int]] = Counter()
        outermost: FrameType | None = None
        self._was_cut_short = False

        def on_call(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal outermost
            if outermost is None and self._watch.is_edited(frame.f_code):
                outermost = frame
            return outermost and on_step(frame, event, argument)

        def on_step(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal outermost
            lines[frame.f_code.co_filename, frame.f_lineno] += 1
            if event == "return" and frame is outermost:
                outermost = None
            return on_step

        try:
            with time_limit(RUN_SECONDS):
                if not self._script:
                    exec(self.code, self._script)
                self._script["TEXT"] = text
                inputs = self._script["setup"](0, 1)
                sys.settrace(on_call)
                try:
                    result = self._script["run"](inputs)
                    if hasattr(type(result), "__next__"):
                        list(result)
                finally:
                    sys.settrace(None)
        except TimeLimitError:
            self._was_cut_short = True
            return lines or None
        except (Exception, SystemExit):
            return None
        return lines

    def list_steered(self, texts: Sequence[str]) -> set[tuple[str, int]]:
        """The lines that some of the texts run more often than others do. The rest is the work of other arguments."""
        counts = [lines for lines in map(self.count, texts) if lines is not None]
        return {line for lines in counts for line in lines if any(other[line] != lines[line] for other in counts)}

    def rate(self, text: str) -> float:
        """High for a short text that runs many lines, and runs them often. Most texts leave by an early return."""
        lines = self.count(text) or Counter()
        return len(lines) ** 2 * sum(lines.values()) / max(len(text), SHORT_TEXT)

    def find_curve(self, cut: Cut, copies: int) -> float | None:
        """By how many lines a second run of so many copies costs more than the first, if that is a notable share."""
        counts: list[int] = []
        for number in (1, 1 + copies, 1 + 2 * copies):
            lines = self.count(repeat(cut, number))
            if lines is None:
                return None
            counted = sum(lines.values())
            if self._was_cut_short:
                # One copy ended in time, and these few did not.
                return counted if counts else None
            if counts and counted <= counts[-1]:
                return 0
            counts.append(counted)
        first, second = counts[1] - counts[0], counts[2] - counts[1]
        return second - first if second - first >= LEAST_CURVATURE * first else 0


class _Found(NamedTuple):
    curve: float
    caller: _Caller
    cut: Cut


def quadratic_inputs(
    pools: Sequence[Sequence[Program]],
    shown: Sequence[Cut],
    aliases: dict[str, str],
    watch: Watch,
    of_commit: Container[str],
    seconds: float,
) -> Iterator[tuple[Program, Inputs]]:
    """The steepest first."""
    started = process_time()

    def has_time(share: float) -> bool:
        return process_time() < started + share * seconds

    taking = [[(each, text) for each in pool for text in [find_document(each)] if text] for pool in pools]
    documents = [text.value for pool in taking for _, text in pool]
    direct = [max(pool, key=lambda call: call[0].reach) for pool in taking if pool]
    callers = [_Caller(*call, aliases, watch) for call in direct[:MAX_TRIED_CALLERS]]
    if not callers:
        return
    corpus = list(list_blocks(documents, of_commit))
    trial = spread(corpus, TRIAL_BLOCKS)
    covered = {caller: caller.list_steered(trial) if has_time(SHARES[0]) else set() for caller in callers}
    useful = [caller for caller in callers if covered[caller]] or callers
    callers = sorted(useful, key=lambda caller: (-len(covered[caller]), len(caller.code)))[:MAX_CALLERS]

    rated: list[tuple[float, _Caller, str]] = []
    for caller, block in zip(itertools.cycle(callers), corpus):
        if not has_time(SHARES[0]):
            break
        rated.append((caller.rate(block), caller, block))
    blocks = [(caller, block) for rating, caller, block in sorted(rated, key=lambda each: -each[0]) if rating]

    found: list[_Found] = []
    for caller, cut in itertools.chain(itertools.product(callers, shown), _list_new_cuts(blocks)):
        if not has_time(SHARES[1]):
            break
        for seeded in with_numbers(cut):
            curve = caller.find_curve(seeded, FEW_COPIES)
            if curve is not None:
                found += [_Found(curve, caller, seeded)] if curve else []
                break

    confirmed = 0
    for _, caller, cut in _steepest(found)[:MAX_RECOUNTED]:
        if confirmed == MAX_FOUND or (confirmed and not has_time(1)):
            return
        if caller.find_curve(cut, MORE_COPIES):
            confirmed += 1
            yield caller.program, make_inputs(caller.document, cut)


def _list_new_cuts(blocks: list[tuple[_Caller, str]]) -> Iterator[tuple[_Caller, Cut]]:
    """Each shape of part is tried once after each kind of bracket."""
    seen: set[tuple[str, ...]] = set()
    for caller, block in blocks:
        cuts: list[tuple[_Caller, Cut]] = []
        kinds = [[Cut("line", "", block + "\n", block)], *(list_cuts(block, [each]) for each in PARTS + FURTHER_PARTS)]
        for cut in in_turns(kinds):
            shape = (cut.move, re.sub(r"\w+", "a", cut.part), _find_open_brackets(cut.head)[-2:])
            if shape not in seen and len(cuts) < MAX_CUTS_PER_BLOCK:
                seen.add(shape)
                cuts.append((caller, cut))
        yield from cuts


def _find_open_brackets(text: str) -> str:
    opened: list[str] = []
    for mark in re.findall(r"[()\[\]{}]", text):
        opened = [*opened, mark] if mark in "([{" else opened[:-1]
    return "".join(opened)


def _steepest(found: list[_Found]) -> list[_Found]:
    """Texts that a user might write take turns with the others, which are nearly always steeper."""
    ranked = sorted(found, key=lambda each: -each.curve)
    return list(in_turns([each for each in ranked if each.cut.is_odd == is_odd] for is_odd in (False, True)))
