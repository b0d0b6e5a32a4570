"""Probes a repository's benchmarks, the likeliest first, and proposes those that spend time in changed code."""

from __future__ import annotations

import functools
from time import monotonic
from typing import Any

from ..exchange import read_json, tree_root, write_json
from ..limits import Event
from ..relevance import words_in
from ..sources import read_text
from .adapter.asv import NAME
from .layout import Layout
from .probe import SHORT_SECONDS, Probe
from .survey import LIKELY_SCORE, find_units, import_modules, probed
from .units import Unit
from .workloads import proposal_for

MOST_PROPOSALS = 6
# A benchmark that spends less of its time in changed code does not count towards having enough.
GOOD_SHARE = 0.2
LEAST_RELATIVE_MERIT = 0.05
# Most changes have no benchmark, so those whose text gives no hint of the change get little time.
UNLIKELY_SECONDS = 2.5
NAMES_IN_A_NOTE = 4


def main(arguments: list[str]) -> None:
    request = read_json(arguments[0])
    deadline = monotonic() + request["seconds"]
    layout = Layout(request)
    units = sorted(find_units(request, layout), key=lambda unit: (not _list_new_names(unit), -unit.score))
    survey = _Survey(layout, request["changed"], len(units))
    import_modules(request["modules"])

    likely = [unit for unit in units if unit.score >= LIKELY_SCORE or _list_new_names(unit)]
    for unit in likely:
        survey.probe(unit, deadline, least_score=0 if _list_new_names(unit) else unit.score / 4)
    # With no function to watch for, as in a template of code, names are the only evidence.
    if request["changed"] and not survey.good():
        deadline = min(deadline, monotonic() + UNLIKELY_SECONDS)
        for unit in units[len(likely) :]:
            survey.probe(unit, deadline, least_score=0)
    write_json(arguments[1], survey.reply())


def _list_new_names(unit: Unit) -> set[str]:
    """The names in a unit that the commit adds to its file. Its author most likely timed the change with those."""
    return {*unit.name.split("."), *filter(NAME.match, unit.scores)} - _read_base_words(unit.origin)


@functools.lru_cache(maxsize=None)
def _read_base_words(path: str) -> set[str]:
    return words_in(read_text(tree_root(), path))


def _best_kind(cases: list[Event]) -> list[Event]:
    """The batch, or else those in the time window, or else the short ones, or else the first long one."""
    fitting = [case for case in cases if not case["long"]]
    batches = [case for case in fitting if case["batch"]]
    return batches or [case for case in fitting if case["seconds"] >= SHORT_SECONDS] or fitting or cases[:1]


class _Survey:
    def __init__(self, layout: Layout, changed: list[dict[str, Any]], units: int) -> None:
        self._layout = layout
        self._changed = changed
        self._units = units
        self._tried = 0
        self._proposals: list[dict[str, Any]] = []
        self._left_out: dict[str, list[str]] = {}

    def good(self) -> int:
        short = [proposal for proposal in self._proposals if "long_call" not in proposal]
        return sum(proposal["share"] >= GOOD_SHARE or not self._changed for proposal in short)

    def probe(self, unit: Unit, deadline: float, least_score: float) -> None:
        if monotonic() >= deadline or self.good() >= MOST_PROPOSALS:
            return
        self._tried += 1
        probe = Probe(self._layout, self._changed, unit, deadline)
        events = probed(self._layout, unit, lambda emit: probe.run(emit, least_score), deadline)

        cases: dict[str, list[Event]] = {}
        for event in events:
            if event["event"] == "case":
                cases.setdefault(event["benchmark"], []).append(event)
        kinds = {event["event"] for event in events}
        if not kinds & {"loaded", "case"}:
            slow = "ran out of search time" if monotonic() >= deadline else "takes too long to load"
            cases[unit.name] = [{"problem": slow if "killed" in kinds else "ends the process"}]
        for name, tried in cases.items():
            usable = _best_kind([case for case in tried if "problem" not in case])
            if usable:
                is_new = not _list_new_names(unit).isdisjoint(name.split("."))
                self._proposals.append({**proposal_for(self._layout, unit, name, usable), "is_new": is_new})
            else:
                self._left_out.setdefault(tried[-1]["problem"], []).append(name)

    def reply(self) -> dict[str, Any]:
        ranked = sorted(self._proposals, key=lambda p: ("long_call" in p, not p["is_new"], -p["merit"]))
        least = LEAST_RELATIVE_MERIT * max((p["merit"] for p in ranked if "long_call" not in p), default=0)
        chosen = [p for p in ranked[:MOST_PROPOSALS] if p["is_new"] or p["merit"] >= least]
        others = [proposal["name"] for proposal in ranked if proposal not in chosen]
        notes = [f"tried {self._tried} of {self._units} benchmark classes and functions, the likeliest first"]
        if self._changed:
            notes += [f"{p['origin']} spends about {p['share']:.0%} of its time in changed code" for p in chosen]
        if self._layout.absent:
            notes.append(f"not installed, so benchmarks that use them fail: {', '.join(sorted(self._layout.absent))}")
        for problem, names in {**self._left_out, "ranks below the proposed ones": others}.items():
            more = f" and {len(names) - NAMES_IN_A_NOTE} more" if len(names) > NAMES_IN_A_NOTE else ""
            if names:
                notes.append(f"left out, {problem}: {', '.join(names[:NAMES_IN_A_NOTE])}{more}")
        return {"proposals": chosen, "notes": notes}
