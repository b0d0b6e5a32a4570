"""The command `cython`, behind a cache: `BUILD_FOLDER ARGUMENT...`. Runs in the layer's `tools`.

An entry holds what a call wrote, and all that it learnt from the disk. That includes the files that it did not find,
since a new `.pxd` may hide an old one. Cython's own cache is in the command only since 3.1, and guesses at the imports.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import json
import os
import sys
import zipfile
from pathlib import Path
from typing import Any, Callable

# Stands for the build's folder, which outside Docker differs for each build.
FOLDER = "<build>"


def main(arguments: list[str]) -> None:
    build, *words = arguments
    call = [importlib.import_module("Cython").__version__, sys.version, *sys.path, os.getcwd(), *words]
    name = hashlib.sha256(os.fsencode("\0".join(call).replace(build, FOLDER))).hexdigest()
    entry = Path(build, "compiler-cache", "by-content", "cython", name)
    if _restore(entry, build):
        return
    entry.unlink(missing_ok=True)
    translate = importlib.import_module("Cython.Compiler.Main").setuptools_main
    sys.argv = ["cython", *words]
    trace = Trace()
    # It exits if it fails.
    translate()
    trace.is_on = False
    if trace.written and all(path.startswith(f"{build}/") and os.path.isfile(path) for path in trace.written):
        _store(entry, build, trace)


def _ask(question: str, path: str) -> Any:
    """Apart, so that an edit to an `__init__.py`, whose presence alone counts, translates nothing."""
    try:
        if question == "content":
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()
        if question == "names":
            # Cython lists a folder only for the likes of `numpy/__init__.cython-30.pxd`.
            return sorted(name for name in os.listdir(path) if ".cython-" in name)
    except OSError:
        return None
    return [os.path.exists(path), os.path.isdir(path)]


class Trace:
    """What this process asks of the disk from now on, and which files it writes."""

    def __init__(self) -> None:
        self.answers: dict[tuple[str, str], Any] = {}
        self.written: set[str] = set()
        self.is_on = True
        sys.addaudithook(self._hear)
        # These raise no audit event.
        os.stat, os.lstat = self._watch(os.stat), self._watch(os.lstat)

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open":
            self._note("write" if details[2] & (os.O_WRONLY | os.O_RDWR) else "content", details[0])
        elif event in ("os.scandir", "os.listdir"):
            self._note("names", details[0] or ".")

    def _watch(self, function: Callable[..., Any]) -> Any:
        def watched(path: Any, **options: Any) -> Any:
            self._note("presence", path)
            return function(path, **options)

        return watched

    def _note(self, question: str, file: Any) -> None:
        if not self.is_on or isinstance(file, int) or file == os.devnull:
            return
        path = os.path.join(os.getcwd(), os.fsdecode(file))
        if question == "write":
            self.written.add(path)
        # Bytecode is dated, so it differs between layers that have the same Cython.
        elif (question, path) not in self.answers and path not in self.written and not path.endswith(".pyc"):
            self.is_on = False
            self.answers[question, path] = _ask(question, path)
            self.is_on = True


def _store(entry: Path, build: str, trace: Trace) -> None:
    outputs = {path: Path(path).read_bytes() for path in trace.written}
    folder = os.fsencode(build)
    # A path can be replaced in a list of dependencies, but in C its length may count.
    is_bound = any(folder in content for path, content in outputs.items() if not path.endswith(".dep"))
    answers = [[question, path.replace(build, FOLDER), answer] for (question, path), answer in trace.answers.items()]
    entry.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(entry, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("record", json.dumps({"build": build, "is_bound": is_bound, "answers": answers}))
        for path, content in outputs.items():
            archive.writestr(f"outputs{path[len(build) :]}", content)


def _restore(entry: Path, build: str) -> bool:
    with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(entry) as archive:
        record = json.loads(archive.read("record"))
        if record["is_bound"] and record["build"] != build:
            return False
        if any(_ask(question, path.replace(FOLDER, build)) != answer for question, path, answer in record["answers"]):
            return False
        for name in archive.namelist()[1:]:
            output = Path(build + name[len("outputs") :])
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_bytes(archive.read(name).replace(os.fsencode(record["build"]), os.fsencode(build)))
        # Its date tells that it belongs to this tree.
        os.utime(entry)
        return True
    return False
