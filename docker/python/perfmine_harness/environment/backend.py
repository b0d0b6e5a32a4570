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
from . import cython

# The exit status where the backend succeeded only by leaving out an extension.
LEFT_OUT = 3


def main(arguments: list[str]) -> None:
    """`editable|metadata|wheel REQUEST.json OUTPUT`. Leaves in OUTPUT a wheel, or what belongs in site-packages."""
    action, request, output = arguments[0], read_json(arguments[1]), arguments[2]
    sys.path[:0] = [os.path.abspath(path) for path in request["backend_path"]]
    # Build tools may need the project itself, which no layer has, and old set-up scripts import its dependencies.
    sys.path += request["roots"]
    site.addsitedir(request["dependencies"])
    module, _, attribute = request["backend"].partition(":")
    backend: Any = functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))
    failed = _follow_extensions() if request["native"] and module.startswith("setuptools") else set()
    if action == "wheel":
        backend.build_wheel(output, _settings(module, request["work"]))
    else:
        _install(action, module, backend, output)
    if failed:
        print(f"The extension {min(failed)} does not compile")
        sys.exit(LEFT_OUT)


def _settings(module: str, work: str) -> dict[str, str]:
    """The build's folder must outlast the backend, since it has the files that Cython wrote."""
    key = {"mesonpy": "builddir", "scikit_build_core.build": "build-dir"}.get(module)
    return {key: os.path.join(work, "build")} if key else {}


def _follow_extensions() -> set[str]:
    """Returns a set that gains each extension that fails. A set-up script may catch that, and go on without it."""
    # setuptools comes first, because it supplies distutils.
    importlib.import_module("setuptools")
    command = importlib.import_module("distutils.command.build_ext").build_ext
    original, failed = command.build_extension, set()

    def build_extension(self: Any, extension: Any) -> None:
        failed.add(extension.name)
        # Time stamps miss a header that the extension does not list. The compiler's cache makes this cheap.
        self.force = True
        for source in extension.sources:
            cython.refresh(str(source), extension.include_dirs)
        original(self, extension)
        failed.discard(extension.name)

    command.build_extension = build_extension
    return failed


def _install(action: str, module: str, backend: Any, output: str) -> None:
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
