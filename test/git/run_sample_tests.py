"""Runs the sample's test functions and doctests in the current folder, with nothing installed, and counts them."""

import doctest
import importlib
import runpy
import sys
from pathlib import Path

sys.path.insert(0, ".")
passed = 0
for path in Path("tests").glob("test_*.py"):
    for name, function in runpy.run_path(str(path)).items():
        if name.startswith("test_"):
            function()
            passed += 1
for path in Path("wordkit").glob("[a-z]*.py"):
    failed, attempted = doctest.testmod(importlib.import_module(f"wordkit.{path.stem}"))
    assert not failed, path
    passed += attempted
print(passed)
