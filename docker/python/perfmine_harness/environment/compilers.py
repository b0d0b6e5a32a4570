"""Sets up the compilers of a build: behind a cache, and leaving the line tables by which changed code is watched."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path

from .rust import cargo_variables
from .step import harness_command

COMPILER = re.compile(r"([\w.]+-linux-(gnu|musl)-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-\d+)?")

# CFLAGS would not do, since setuptools takes it in place of Python's own flags. -g1 changes no instruction.
WRAPPER = """#!/bin/sh
for word; do
  shift
  case $word in
    -s | -Wl,-s | -Wl,-S | -Wl,--strip-all | -Wl,--strip-debug) ;;
    *) set -- "$@" "$word" ;;
  esac
done
exec {compiler} "$@" -g1
"""


def use_compilers(native: Path, layer: str, launcher: str) -> None:
    """Changes this process's variables. `launcher` is docker/common/cached-compiler.sh."""
    wrappers, build = native / "bin", str(native.parent)
    shutil.rmtree(wrappers, ignore_errors=True)
    wrappers.mkdir(parents=True)
    for name, program in _compilers().items():
        _write(wrappers / name, WRAPPER.format(compiler=shlex.join(["sh", launcher, build, program])))
    if Path(layer, "tools/bin/cython").exists():
        cython = harness_command(f"{layer}/tools/bin/python", "cached_cython", build)
        _write(wrappers / "cython", f'#!/bin/sh\nexec {shlex.join(cython)} "$@"\n')
    # Build tools run it on what they install, which would remove the line tables.
    _write(wrappers / "strip", "#!/bin/sh\n")
    os.environ.update(cargo_variables(native, layer))
    os.environ.update(PATH=f"{wrappers}{os.pathsep}{os.environ['PATH']}", CCACHE_DISABLE="1")


def _compilers() -> dict[str, str]:
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, os.get_exec_path()):
        for name in filter(COMPILER.fullmatch, os.listdir(folder)):
            program = os.path.join(folder, name)
            if os.path.basename(os.path.realpath(program)) != "ccache":
                found.setdefault(name, program)
    return found


def _write(script: Path, text: str) -> None:
    script.write_text(text, encoding="utf-8")
    script.chmod(0o755)
