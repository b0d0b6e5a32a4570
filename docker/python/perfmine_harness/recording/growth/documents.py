"""Short texts like those that tests passed: their blocks, and the blocks of data files like the ones that they read."""

from __future__ import annotations

import itertools
import os
import re
from typing import Container, Iterator, Sequence

from ...exchange import tree_root
from ...sources import files_under, is_test_path, read_text
from ...suite.files import holds_tests
from .values import in_turns

MAX_BLOCK = 400
MAX_FILES = 5_000
MAX_FILE_BYTES = 300_000
# A shorter line could be in any file.
TELLING_LINE = 16
MAX_SOUGHT = 12
PARAGRAPH_END = re.compile(r"\n\s*\n(?=\S)")
# Before a line that neither is indented nor closes a bracket.
STATEMENT_END = re.compile(r"\n+(?=[^\s)\]}])")


def list_blocks(documents: Sequence[str], of_commit: Container[str]) -> Iterator[str]:
    """One of each shape, with the documents taking turns. The commit's own files may explain it, and are not read."""
    seen: set[str] = set()
    texts = dict.fromkeys([*documents, *_read_data_files(documents, of_commit)])
    for block in in_turns(map(_split, texts)):
        shape = re.sub(r"\s+", " ", re.sub(r"\w+", "a", block.strip()))
        if shape not in seen:
            seen.add(shape)
            yield block


def _split(text: str) -> list[str]:
    blocks = [text]
    for ending in (PARAGRAPH_END, STATEMENT_END):
        blocks = [part for block in blocks for part in (ending.split(block) if len(block) > MAX_BLOCK else [block])]
    return [block for block in blocks if len(block) <= MAX_BLOCK and block.strip()]


def _read_data_files(documents: Sequence[str], of_commit: Container[str]) -> list[str]:
    """A data-driven test has far more cases than were recorded, in files of the same kind."""
    root = tree_root()
    longest = (max(document.splitlines() or [""], key=len).strip() for document in documents)
    sought = list(dict.fromkeys(line for line in longest if len(line) >= TELLING_LINE))[:MAX_SOUGHT]
    paths = (path for path in files_under(root) if is_test_path(path) and _is_small(os.path.join(root, path)))
    texts = {path: read_text(root, path) for path in itertools.islice(paths, MAX_FILES if sought else 0)}
    read = (path for path, text in texts.items() if any(line in text for line in sought))
    kinds = {os.path.splitext(path)[1] for path in read if not _is_test_code(path)}
    alike = (path for path in texts if os.path.splitext(path)[1] in kinds and path not in of_commit)
    return [texts[path] for path in alike if not _is_test_code(path)]


def _is_small(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES


def _is_test_code(path: str) -> bool:
    return path.endswith(".py") and holds_tests(tree_root(), path)
