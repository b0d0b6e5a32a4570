"""Compiles modules ahead of time, since samples cannot write bytecode and each imports everything afresh.

Test folders are left out: they are most of a package like pandas, and pytest compiles tests in its own way.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import os
import py_compile
import shutil
import sys
import sysconfig
import warnings
from typing import Iterator

SKIPPED = {"tests", "__pycache__"}
SKIPPED_IN_STANDARD_LIBRARY = {"test", "idlelib", "lib2to3", "tkinter", "turtledemo", "site-packages", "pydoc_data"}


def main(arguments: list[str]) -> None:
    """`CACHE LAYER [--standard-library]`, run by the layer's own interpreter."""
    cache, layer = arguments[:2]
    sources = [path for name in ("venv", "tools") for path in sources_under(os.path.join(layer, name), SKIPPED)]
    if "--standard-library" in arguments:
        sources += sources_under(sysconfig.get_path("stdlib"), SKIPPED | SKIPPED_IN_STANDARD_LIBRARY)
    os.makedirs(cache, exist_ok=True)
    compile_all([path for path in sources if not os.path.exists(importlib.util.cache_from_source(path))], cache)


def sources_under(path: str, skipped: set[str] = SKIPPED) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for directory, folders, files in os.walk(path):
        folders[:] = [name for name in folders if name not in skipped]
        yield from (os.path.join(directory, name) for name in files if name.endswith(".py"))


def compile_all(sources: list[str], cache: str | None = None) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, 8, len(sources) // 20 + 1)
    children = []
    for index in range(workers):
        # Plain forks, because multiprocessing needs shared memory that a container may lack.
        child = os.fork()
        if child == 0:
            try:
                warnings.simplefilter("ignore")
                for source in sources[index::workers]:
                    # A file that does not compile is the concern of whoever imports it.
                    with contextlib.suppress(py_compile.PyCompileError, OSError):
                        _compile(source) if cache is None else _compile_cached(source, cache)
            finally:
                os._exit(0)
        children.append(child)
    for child in children:
        os.waitpid(child, 0)


def _compile(source: str) -> None:
    """Checked against the source's hash, since an edit can keep both its length and its time stamp."""
    py_compile.compile(source, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)


def _compile_cached(source: str, cache: str) -> None:
    """Layers mostly hold the same files, so each is compiled once. Python corrects the path in it on import."""
    with open(source, "rb") as file:
        stored = os.path.join(cache, hashlib.sha256(sys.version.encode() + file.read()).hexdigest())
    if not os.path.exists(stored):
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(source, stored, doraise=True, invalidation_mode=mode)
    target = importlib.util.cache_from_source(source)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        os.link(stored, target)
    except OSError:
        shutil.copyfile(stored, target)
