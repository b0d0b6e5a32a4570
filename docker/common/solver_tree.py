"""Reads the tree that a solver left, without relying on its git. src/ecosystems/solver.ts gives the commands."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import stat
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

# A larger file is never collected, so it is known by its size and date alone.
MAX_HASHED_BYTES = 128 * 2**20
GIT_SECONDS = 60


def main(arguments: list[str]) -> None:
    root = os.fsencode(os.environ["PERFMINE_TREE"])
    if arguments[0] == "list":
        files = list(_files(root)) if os.path.isdir(root) else []
        Path(arguments[1]).write_text(json.dumps({"files": files, "staged": _staged(root)}))
        return
    with open(arguments[2], "wb") as out:
        for name in json.loads(Path(arguments[1]).read_bytes()):
            out.write(_content(os.path.join(root, name.encode("latin-1"))))


def _files(root: bytes) -> Iterator[tuple[str, str, str, int]]:
    folders = [b""]
    while folders:
        folder = folders.pop()
        _allow(os.path.join(root, folder), stat.S_IRUSR | stat.S_IXUSR)
        for entry in os.listdir(os.path.join(root, folder)):
            if entry.lower() == b".git":
                continue
            name = os.path.join(folder, entry)
            path = os.path.join(root, name)
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                folders.append(name)
            elif stat.S_ISLNK(status.st_mode):
                yield name.decode("latin-1"), "120000", _digest(path, status), len(os.readlink(path))
            elif stat.S_ISREG(status.st_mode):
                _allow(path, stat.S_IRUSR)
                mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
                yield name.decode("latin-1"), mode, _digest(path, status), status.st_size


def _allow(path: bytes, rights: int) -> None:
    mode = os.stat(path).st_mode
    if mode & rights != rights:
        os.chmod(path, stat.S_IMODE(mode) | rights)


def _digest(path: bytes, status: os.stat_result) -> str:
    if status.st_size > MAX_HASHED_BYTES:
        return f"{status.st_size}@{status.st_mtime_ns}"
    return hashlib.sha256(_content(path)).hexdigest()


def _content(path: bytes) -> bytes:
    if os.path.islink(path):
        return os.readlink(path)
    with open(path, "rb") as file:
        return file.read()


def _staged(root: bytes) -> list[str]:
    """Read through a new repository, because the solver may have broken the configuration of its own."""
    with tempfile.TemporaryDirectory() as home, contextlib.suppress(OSError, subprocess.SubprocessError):
        env = {"PATH": os.environ["PATH"], "HOME": home, "GIT_DIR": f"{home}/git", "GIT_CONFIG_NOSYSTEM": "1"}
        subprocess.run(["git", "init", "--bare"], env=env, capture_output=True, timeout=GIT_SECONDS)
        env["GIT_INDEX_FILE"] = os.fsdecode(os.path.join(root, b".git/index"))
        listed = subprocess.run(["git", "ls-files", "-z"], env=env, capture_output=True, timeout=GIT_SECONDS)
        return listed.stdout.decode("latin-1").split("\0")[:-1]
    return []
