"""The request and reply files through which perfmine calls a harness module."""

from __future__ import annotations

import json
import os
from typing import Any


def tree_root() -> str:
    return os.path.realpath(os.environ["PERFMINE_TREE"])


def read_json(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def write_json(path: str, value: Any) -> None:
    """Replaces the file whole, so that a time-out leaves the last complete reply."""
    with open(path + ".part", "w", encoding="utf-8") as file:
        # In one piece, because only that is encoded at the speed of C.
        file.write(json.dumps(value))
    os.replace(path + ".part", path)
