"""Adds the tests that a commit adds or edits to those that are recorded. They often hold the very input that gains."""

from __future__ import annotations

import os
import re
from typing import Any, Sequence

from ..added_comments import without_added_comments
from ..exchange import tree_root
from ..limits import Emit
from ..sources import read_text
from ..suite.ids import find_file, strip_case
from ..suite.overlay import changed_tests
from ..suite.session import ChosenTests, read_id
from .growth.values import in_turns, spread

TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?|tests?)\.py$")
IMPORT = re.compile(r"^[ \t]*(?:from|import) .*", re.MULTILINE)
# An edited file lies beside the base's, whose tests are still there if the new one does not load.
COPY_ENDING = "_of_commit_test.py"
MAX_TESTS = 24
MAX_CASES = 8


class CommitTests:
    def __init__(self, edits: dict[str, str]) -> None:
        #: What to write into a copy of the tree.
        self.files: dict[str, bytes] = {}
        #: The new and edited tests of each file. None stands for all.
        self.names: dict[str, set[str] | None] = {}
        #: Of new data files, after which a parametrized test may name its cases.
        self.stems: set[str] = set()
        imports = " ".join(line for text in edits.values() for line in IMPORT.findall(text))
        imported = {"conftest", "__init__", *re.findall(r"\w+", imports)}
        for path, text in edits.items():
            is_new = not os.path.exists(os.path.join(tree_root(), path))
            if TEST_FILE.search(path):
                place = path if is_new else path[: -len(".py")] + COPY_ENDING
                before = read_text(tree_root(), path)
                # A script may quote the helpers of a test.
                self.files[place] = without_added_comments(text.encode(), before)
                self.names[place] = None if is_new else changed_tests(before, text.encode())
            elif is_new:
                stem = os.path.basename(path).partition(".")[0]
                # Any other is data, such as a formatter's input, whose comments may be the point.
                is_code = path.endswith(".py") and stem in imported
                self.files[path] = without_added_comments(text.encode(), "") if is_code else text.encode()
                self.stems.add(stem)

    def has(self, test: str) -> bool:
        if find_file(test) not in self.names:
            return not self.stems.isdisjoint(re.findall(r"[\w-]+", test.partition("[")[2]))
        names = self.names[find_file(test)]
        return names is None or not names.isdisjoint(strip_case(test).split("::")[1:])


def name_origin(item: Any) -> str:
    return read_id(item).replace(COPY_ENDING, ".py", 1)


class RecordedTests(ChosenTests):
    """The commit's tests come first."""

    def __init__(self, ids: Sequence[str], own: CommitTests, emit: Emit, seconds: float, deadline: float) -> None:
        super().__init__(ids, emit, seconds, deadline)
        self.test_files = list(dict.fromkeys([*own.names, *self.test_files]))
        self._own = own

    def wants(self, node_id: str) -> bool:
        return find_file(node_id) in self._own.names or super().wants(node_id)

    def choose_cases(self, ids: list[str]) -> list[int]:
        own = spread([index for index, test in enumerate(ids) if self._own.has(test)], MAX_CASES)
        return sorted({*own, *super().choose_cases(ids)})

    def arrange(self, items: list[Any]) -> list[Any]:
        own = spread([item for item in items if self._own.has(read_id(item))], MAX_TESTS)
        return list(dict.fromkeys([*own, *super().arrange(items)]))


class WholeFiles(RecordedTests):
    """Every function in the files of the chosen tests has a turn before any has two, to show all ways to call."""

    def wants(self, node_id: str) -> bool:
        return True

    def choose_cases(self, ids: list[str]) -> list[int]:
        return sorted({*spread(range(len(ids)), MAX_CASES), *super().choose_cases(ids)})

    def arrange(self, items: list[Any]) -> list[Any]:
        cases: dict[str, list[Any]] = {}
        for item in dict.fromkeys([*super().arrange(items), *items]):
            cases.setdefault(strip_case(read_id(item)), []).append(item)
        return list(in_turns(cases.values()))
