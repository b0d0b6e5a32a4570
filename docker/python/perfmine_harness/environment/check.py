"""Fails unless every named module imports, and from inside the tree: `TREE [MODULE...]`."""

from __future__ import annotations

import importlib
import os
import sys


def main(arguments: list[str]) -> None:
    tree = os.path.realpath(arguments[0]) + os.sep
    for name in arguments[1:]:
        module = importlib.import_module(name)
        file = getattr(module, "__file__", None)
        places = [file] if file else list(getattr(module, "__path__", []))
        if not any(os.path.realpath(place).startswith(tree) for place in places):
            sys.exit(f"{name} is loaded from {places[0] if places else 'the interpreter'}")
