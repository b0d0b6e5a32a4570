"""What a build of compiled code needs before and after the project's own tools run."""

from __future__ import annotations

import os
import re
import shutil
import time
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from ..exchange import read_json, write_json
from . import cython
from .compilers import use_compilers
from .project import Project
from .step import StepError, harness_command, last_line, run

LIBRARY = re.compile(r".+\.(so(\.\d+)*|dylib)")


class Extensions:
    """Its folder has `work`, which does not outlive the build, and `built.json`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._record = project.native / "built.json"
        # An earlier build of this very tree, as a solver makes, must not stand in for one that fails now.
        for path in read_json(str(self._record))["products"] if self._record.exists() else []:
            Path(path).unlink(missing_ok=True)
        shutil.rmtree(project.native / "work", ignore_errors=True)
        use_compilers(project.native, project.request["layer"], project.request["launcher"])
        self._before = set(_files_in(project.tree))
        # Cargo goes by time stamps, and those of its cache may be by another clock than the tree's.
        now = time.time()
        for file in self._before:
            if not file.is_symlink():
                os.utime(file, (now, now))
        cython.outdate(list(self._before))

    def take_stock(self) -> None:
        """Call it before the build's folders are removed, where some of the generated files lie."""
        project = self._project
        files = [*_files_in(project.tree), *_files_in(project.native / "work")]
        generated = {os.path.realpath(path): cython.origins(path) for path in filter(cython.is_generated, files)}
        project.remove_by_products()
        shutil.rmtree(project.native / "work", ignore_errors=True)
        new = sorted(set(_files_in(project.tree)) - self._before)
        libraries = [str(path) for path in new if LIBRARY.fullmatch(path.name)]
        products = sorted({*libraries, *project.placed})
        write_json(str(self._record), {"products": products, "libraries": libraries, "generated": generated})

    def check(self, python: str) -> None:
        """A package may fall back on Python where its extension is missing. The sides must not differ in that."""
        request = self._project.request
        libraries = read_json(str(self._record))["libraries"]
        names = [_find_module(Path(path)) for path in libraries if path.endswith(tuple(EXTENSION_SUFFIXES))]
        reply = self._project.native / "extensions.json"
        done = run(harness_command(python, "loading", str(reply), *names), cwd=request["venv"])
        if done.returncode != 0:
            raise StepError(f"An extension crashes as it loads ({last_line(done.stdout)})")
        errors: dict[str, Any] = read_json(str(reply))
        for name, error in errors.items():
            if error and re.search("undefined symbol|symbol not found", error, re.IGNORECASE):
                raise StepError(f"The extension {name} does not load ({error})", "extension")
        for name, in_base in request.get("base_extensions", {}).items():
            if name not in errors and not in_base and not request["drops_sources"]:
                raise StepError(f"The extension {name} was not built, although the base has it")
            if name in errors and bool(errors[name]) != bool(in_base):
                raise StepError(f"The extension {name} loads on only one side ({errors[name] or in_base})")


def _files_in(folder: Path) -> list[Path]:
    found = []
    for directory, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        found += [Path(directory, name) for name in names]
    return found


def _find_module(library: Path) -> str:
    parts = [library.name.partition(".")[0]]
    for folder in library.parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    return ".".join(parts)
