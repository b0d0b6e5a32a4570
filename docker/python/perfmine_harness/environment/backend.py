"""Calls a project's build backend (PEP 517, PEP 660). Runs in the layer's `tools`, from the project's folder."""

from __future__ import annotations

import functools
import glob
import importlib
import os
import runpy
import site
import sys
import zipfile
from typing import Any

from ..exchange import read_json


def main(arguments: list[str]) -> None:
    """`editable|metadata REQUEST.json OUTPUT`. Leaves in OUTPUT what belongs in site-packages."""
    action, request, output = arguments[0], read_json(arguments[1]), arguments[2]
    sys.path[:0] = [os.path.abspath(path) for path in request["backend_path"]]
    # Build tools may need the project itself, which no layer has, and old set-up scripts import its dependencies.
    sys.path += request["roots"]
    site.addsitedir(request["dependencies"])
    module, _, attribute = request["backend"].partition(":")
    backend: Any = functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))
    if action == "editable" and hasattr(backend, "build_editable"):
        _unpack(os.path.join(output, backend.build_editable(output)), output, "")
        return
    if hasattr(backend, "prepare_metadata_for_build_wheel"):
        backend.prepare_metadata_for_build_wheel(output)
    else:
        _unpack(os.path.join(output, backend.build_wheel(output)), output, ".dist-info")
    if action == "editable" and module.startswith("setuptools") and os.path.exists("setup.py"):
        sys.argv = ["setup.py", "build_ext", "--inplace"]
        sys.path.insert(0, os.getcwd())
        runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")


def _unpack(wheel: str, output: str, ending: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(output, [name for name in archive.namelist() if name.split("/")[0].endswith(ending)])
    for leftover in glob.glob(os.path.join(glob.escape(output), "*.whl")):
        os.remove(leftover)
