"""Test ids that are the same in every process and sandbox. Most are pytest's node ids."""

from __future__ import annotations

import doctest
import hashlib
import re
import sys
import tempfile
from typing import Iterable

from ..exchange import tree_root

LONGEST_CASE_LABEL = 120
_ADDRESS = re.compile(r"0x[0-9a-f]{8,}")
_DOCTEST = re.compile(r"[^\[]*@[0-9a-f]{8}")


def case_ids(function_id: str, labels: list[str]) -> list[str]:
    """A case whose label holds an address or a sandbox's path, or is very long, goes by its position instead."""
    places = (tree_root(), sys.prefix + "/", tempfile.gettempdir())

    def is_stable(label: str) -> bool:
        return len(label) <= LONGEST_CASE_LABEL and not _ADDRESS.search(label) and not any(p in label for p in places)

    return [f"{function_id}[{label if is_stable(label) else f'#{index}'}]" for index, label in enumerate(labels)]


def examples_digest(examples: Iterable[doctest.Example]) -> str:
    text = ascii([(example.source, example.want) for example in examples])
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def doctest_id(node_id: str, examples: Iterable[doctest.Example]) -> str:
    """A patch can edit a docstring, so the id names the examples too: other examples are another test."""
    return f"{node_id}@{examples_digest(examples)}"


def is_doctest(test_id: str) -> bool:
    return _DOCTEST.fullmatch(test_id) is not None


def find_file(test_id: str) -> str:
    return test_id.partition("::")[0]


def strip_case(test_id: str) -> str:
    """The id without its case."""
    path, separator, rest = test_id.partition("::")
    return path + separator + rest.partition("[")[0]
