"""Builds a tree with its recipe's commands: `REQUEST`. It stands alone, since an exported image has no other module."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
SOURCE_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".s", ".S")
# What build systems make to try the compiler, and the copies that libtool's scripts start.
INNER_FOLDERS = {"CMakeFiles", "meson-private", ".libs"}

# A driver is compiled with the flags of the calls that succeeded, whatever the build system.
NOTE_CALL = r'''[ -z "$PERFMINE_CALLS" ] || printf '%s\0' "$PWD" $PERFMINE_CFLAGS "$@" >"$PERFMINE_CALLS/$$"'''


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[0]).read_bytes())
    tree, home = Path(request["tree"]), Path(request["home"])
    record = home / "products.json"
    if record.exists():
        _start_afresh(tree, json.loads(record.read_bytes()))
    before = files_under(tree)
    try:
        _run_commands(request, tree, home)
    finally:
        products = sorted(files_under(tree) - before)
        record.write_text(json.dumps(products))
    _link_programs(tree, home / "bin", request["programs"] or [name for name in products if _is_program(tree, name)])
    print("The build succeeded.")


def files_under(tree: Path) -> set[str]:
    found: set[str] = set()
    for directory, folders, names in os.walk(tree):
        folders[:] = [name for name in folders if name != ".git"]
        links = [name for name in folders if os.path.islink(os.path.join(directory, name))]
        found.update(os.path.relpath(os.path.join(directory, name), tree) for name in names + links)
    return found


def _start_afresh(tree: Path, products: list[str]) -> None:
    """Many Makefiles do not know which headers an object depends on, so only the compiler's cache is trusted."""
    for name in products:
        (tree / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            os.removedirs((tree / name).parent)
    # For objects that were made by hand since.
    for name in files_under(tree):
        if name.endswith(SOURCE_ENDINGS) and not (tree / name).is_symlink():
            os.utime(tree / name)


def _run_commands(request: dict[str, Any], tree: Path, home: Path) -> None:
    compilers = home / "compilers"
    folders = [folder for folder in os.get_exec_path() if folder not in (str(compilers), str(home / "bin"))]
    _wrap_compilers(compilers, os.pathsep.join(folders), ["sh", request["launcher"], str(home)])
    shutil.rmtree(home / "calls", ignore_errors=True)
    (home / "calls").mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        # As in scoring, the build sees none of the caller's variables, and no repository.
        env = {"LANG": "C.UTF-8", "HOME": scratch, "TMPDIR": scratch, "GIT_DIR": f"{scratch}/none", **request["env"]}
        env["PATH"] = os.pathsep.join([str(compilers), env.get("PATH", os.pathsep.join(folders))])
        env.update(PERFMINE_CALLS=str(home / "calls"), CCACHE_DISABLE="1")
        for command in request["commands"]:
            print(f"$ {command}", flush=True)
            status = subprocess.run(["sh", "-c", command], cwd=tree, env=env, stdin=subprocess.DEVNULL).returncode
            if status != 0:
                sys.exit(f"`{command}` stopped with status {status}")


def _wrap_compilers(folder: Path, path: str, launcher: list[str]) -> None:
    """Line tables change no instruction, and show whether a workload reaches a change. A Makefile may ignore CFLAGS."""
    folder.mkdir(parents=True, exist_ok=True)
    # CMake remembers the wrapper, and may call it after the build, when the cache is gone or read-only.
    cached = f"${{PERFMINE_CALLS:+{shlex.join(launcher)}}}"
    for name in COMPILERS:
        if real := shutil.which(name, path=path):
            # The real one may be a compiler cache that looks for its namesake on the PATH.
            call = f'PATH={shlex.quote(path)} {cached} {shlex.quote(real)} -g1 $PERFMINE_CFLAGS "$@"'
            (folder / name).write_text(f"#!/bin/sh\n{call} || exit\n{NOTE_CALL}\n")
            (folder / name).chmod(0o755)


def _is_program(tree: Path, name: str) -> bool:
    path = Path(name)
    is_library = ".so" in path.suffixes or path.suffix in (".dylib", ".la", ".status")
    return _is_executable(tree / name) and not is_library and not INNER_FOLDERS.intersection(path.parts)


def _is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def _link_programs(tree: Path, folder: Path, programs: list[str]) -> None:
    """Of two with one name, the one nearer the root wins."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in sorted(programs, key=lambda name: name.count("/")):
        if not _is_executable(tree / name):
            sys.exit(f"error: the build made no program {name}")
        if tree.resolve() not in (tree / name).resolve().parents:
            sys.exit(f"error: {name} leads out of the checkout")
        with contextlib.suppress(FileExistsError):
            (folder / Path(name).name).symlink_to(tree / name)


if __name__ == "__main__":
    main(sys.argv[1:])
