"""Guesses from names alone how likely a piece of code is to reach changed code. It only sets the order of trying.

Files are scanned and not parsed, which is many times quicker on a large package.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Iterable

from .sources import package_files, read_text

# What is left of a name's weight in a function that mentions it.
DECAY = 0.6
LONGEST_CALL_CHAIN = 8
MOST_NAMES = 400

_WORD = re.compile(r"[^\W\d]\w*")
_PROSE = re.compile(r'""".*?"""|\'\'\'.*?\'\'\'|#[^\n]*', re.DOTALL)
_START = re.compile(r"^([ \t]*)(?:(?:async +)?(def|class) +(\w+)|(@)|(\w+) *(?::[^=\n]+)?=(?!=))", re.MULTILINE)
_DEFINITION = re.compile(r"\b(?:def|class) +(\w+)")
_NATIVE_DEFINITION = re.compile(r"^(?:c?p?def|(?:cdef )?class|(?:pub )?fn)\b[^(:\n]*?(\w+) *[(:<]", re.MULTILINE)
_BUILTIN_METHODS = {name for kind in (dict, list, set, str) for name in dir(kind)}
_SET_UP = re.compile(r"__\w+__|set_?up.*", re.IGNORECASE)


@dataclass
class Definition:
    """A function, method, class or assignment outside any function, with the words in it."""

    name: str
    owner: str
    words: set[str] = field(default_factory=set)


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def definitions_in(text: str) -> list[Definition]:
    text = _PROSE.sub("", text)
    found: list[Definition] = []
    spans: list[tuple[int, int]] = []
    enclosing: list[tuple[int, str, str]] = []
    decorated: int | None = None
    for match in _START.finditer(text):
        indent, kind, name = len(match[1]), match[2], match[3] or match[5]
        while enclosing and enclosing[-1][0] >= indent:
            enclosing.pop()
        if (enclosing and enclosing[-1][1] == "def") or (decorated is not None and not kind):
            continue
        if match[4]:
            decorated = match.start()
        elif kind or enclosing or not indent:
            found.append(Definition(name, enclosing[-1][2] if enclosing else ""))
            following = re.compile(rf"\n[ \t]{{0,{indent}}}\w").search(text, match.end())
            spans.append(
                (match.start() if decorated is None else decorated, following.start() if following else len(text))
            )
            decorated = None
            if kind:
                enclosing.append((indent, kind, name))
    for definition, (start, end), (next_start, _) in zip(found, spans, [*spans[1:], (len(text), 0)]):
        definition.words = words_in(text[start : min(end, next_start)])
    return found


def _heaviest(weights: dict[str, float], words: set[str]) -> float:
    return max((weights[word] for word in words & weights.keys()), default=0.0)


def _stem(path: str) -> str:
    stem = os.path.basename(path).partition(".")[0]
    return os.path.basename(os.path.dirname(path)) if stem == "__init__" else stem


class Relevance:
    """Weighs the changed names at 1, their callers at less, and so on outwards."""

    def __init__(self, root: str, changed: list[dict[str, Any]], paths: list[str]) -> None:
        self.paths = list(dict.fromkeys([*paths, *(entry["path"] for entry in changed)]))
        self.sources = {path: read_text(root, path) for path in package_files(root, self.paths)}
        self.weights: dict[str, float] = {}
        #: For each module, the weight of the heaviest name that it defines.
        self.modules: dict[str, float] = {}
        self._defined = Counter(name for text in self.sources.values() for name in _DEFINITION.findall(text))
        for entry in changed:
            owner, _, name = entry["name"].replace("::", ".").rpartition(".")
            self._weigh(entry["path"], owner.rpartition(".")[2], name, 1.0 if entry["direct"] else DECAY)
        for path in paths:
            self.modules[path] = 1.0
            if not path.endswith(".py"):
                for name in (_stem(path), *_NATIVE_DEFINITION.findall(read_text(root, path))):
                    self._weigh(path, "", name, DECAY)
        self._follow_callers()

    def of_words(self, words: set[str]) -> float:
        return _heaviest(self.weights, words)

    def of_file(self, path: str, text: str) -> float:
        """Counts the names that a test or benchmark file mentions, and the modules that it is named after or near."""
        words = words_in(text)
        subject = re.sub(r"^(test|bench(mark)?)s?_?|_tests?$", "", _stem(path)).strip("_")
        namesake = max((w for module, w in self.modules.items() if _stem(module).strip("_") == subject), default=0.0)
        imports = any(_stem(module) in words for module in self.paths)
        near = any(path.startswith(os.path.dirname(module) + "/") for module in self.paths)
        return self.of_words(words) + namesake / 2 + imports / 20 + near / 100

    def of_definitions(self, text: str) -> dict[tuple[str, str], float]:
        """Scores by class and name. It follows the file's own helpers, fixtures and set-up methods."""
        definitions = definitions_in(text)
        weights = dict(self.weights)
        scores: dict[tuple[str, str], float] = {}
        for _ in range(3):
            for item in definitions:
                score = max(_heaviest(weights, item.words - {item.name}), scores.get((item.owner, ""), 0.0))
                scores[item.owner, item.name] = score
                weights[item.name] = max(weights.get(item.name, 0.0), score * DECAY)
                if item.owner and _SET_UP.fullmatch(item.name):
                    scores[item.owner, ""] = max(scores.get((item.owner, ""), 0.0), score * DECAY)
        return scores

    def _weigh(self, path: str, owner: str, name: str, weight: float) -> None:
        self.modules[path] = max(self.modules.get(path, 0.0), weight)
        shares = {owner: 1.0} if name.startswith("__") and owner else {name: 1.0, owner: DECAY / 2}
        for word, share in shares.items():
            # A name with several meanings says less.
            meanings = max(1, self._defined[word]) + 8 * (word in _BUILTIN_METHODS)
            if word:
                self.weights[word] = max(self.weights.get(word, 0.0), weight * share / meanings**0.5)

    def _follow_callers(self) -> None:
        scanned: dict[str, list[Definition]] = {}
        followed: dict[str, float] = {}
        for _ in range(LONGEST_CALL_CHAIN):
            fresh = {name: weight for name, weight in self.weights.items() if followed.get(name) != weight}
            if not fresh or len(followed) > MOST_NAMES:
                return
            followed.update(fresh)
            for path, text in self.sources.items():
                if path not in scanned and _mentions(text, fresh):
                    scanned[path] = definitions_in(text)
                for item in scanned.get(path, ()):
                    weight = _heaviest(fresh, item.words - {item.name})
                    if weight:
                        self._weigh(path, item.owner, item.name, weight * DECAY)


def _mentions(text: str, names: Iterable[str]) -> bool:
    return any(name in text for name in names)
