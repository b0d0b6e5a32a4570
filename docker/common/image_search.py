"""Searches a built image for a change's answer: `REQUEST REPLY`.

A request names files and lines by their SHA-256, since an exported Dockerfile carries one. That runs this file by
itself, with `REQUEST LIST`, so it imports nothing of the harness. Harbor runs it after a trial, with a request's text.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import sys
import zipfile
from pathlib import Path
from typing import Any, Callable, Iterator

MAX_FILE_BYTES = 1_000_000
MAX_COPY_BYTES = 64_000_000
# As in src/stages/harden/answer.ts. A copy made between the parts of a series has only some of the new lines.
ENOUGH_LINES = 4
HISTORY_FOLDERS = {".git", ".hg", ".svn"}
KERNEL_FOLDERS = {"/proc", "/sys", "/dev"}
ARCHIVES = (".whl", ".zip", ".egg", ".pyz", ".jar")
PYTHON_PACKAGE = re.compile(r".*?/(?:site|dist)-packages/([^/]+)(?=/)|.*/([^/-]+)-[^/]+\.whl$")
NPM = re.compile(r".*?/lib/node_modules/npm(?=/)")
INSTALLED = re.compile(r"/(?:site-packages|dist-packages|node_modules)/")
RUNS_NPM = re.compile(r"\b(?:p?npm|npx|yarn|run-[sp])\b")


def main(arguments: list[str]) -> None:
    request = json.loads(Path(arguments[0]).read_bytes())
    found: list[dict[str, Any]] = [*_in_build(request["build"], request["commits"]), *_find_copies(request)]
    Path(arguments[1]).write_text(json.dumps(found))


def list_removals(arguments: list[str]) -> None:
    """Writes the paths that an exported image must lose, or fails if it needs one of them."""
    copies = list(_find_copies(json.loads(Path(arguments[0]).read_bytes())))
    needed = [copy["text"] for copy in copies if "spare" not in copy]
    if needed:
        sys.exit(f"A solver could read the expert's change in {needed[0]}. Leave this task out, or change BASE_IMAGE.")
    Path(arguments[1]).write_bytes(b"".join(os.fsencode(copy["spare"]["path"]) + b"\0" for copy in copies))


def print_installed(text: str) -> None:
    """The copies in packages, as an agent brings them. One in the build or elsewhere may be the solver's own work."""
    request = json.loads(text)
    skipped = {request["tree"], request["build"], *KERNEL_FOLDERS}
    paths = [path for folder in request["elsewhere"] for path in _search(folder, skipped, request["files"])]
    sys.stdout.write(json.dumps([path for path in paths if INSTALLED.search(path)]))


def _in_build(build: str, commits: list[str]) -> Iterator[dict[str, str]]:
    # As git abbreviates it, which a version such as 1.2.dev3+g1a2b3c4 also does.
    starts = [commit[:7].encode() for commit in commits]
    abbreviation = re.compile(rb"(?<![0-9a-f])(?:%b)[0-9a-f]*" % b"|".join(starts))
    for directory, folders, names in os.walk(build):
        for name in HISTORY_FOLDERS.intersection(folders):
            folders.remove(name)
            yield {"kind": "history", "text": os.path.relpath(os.path.join(directory, name), build)}
        for name in names:
            path = os.path.join(directory, name)
            if not os.path.islink(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
                content = _read(path)
                ids = abbreviation.findall(content) if any(start in content for start in starts) else []
                if any(commit.encode().startswith(found) for found in ids for commit in commits):
                    yield {"kind": "commit", "text": os.path.relpath(path, build)}


def _find_copies(request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if not request["files"]:
        return
    own = (request["build"], request["layer"])
    for folder in own:
        for path in _search(folder, {request["tree"]}, request["files"]):
            yield {"kind": "copy", "text": os.path.relpath(path, folder)}
    for folder in request["elsewhere"]:
        for path in _search(folder, {request["tree"], *own, *KERNEL_FOLDERS}, request["files"]):
            spare = _find_spare(path, request)
            yield {"kind": "copy", "text": path, **({"spare": spare} if spare else {})}


def _find_spare(path: str, request: dict[str, Any]) -> dict[str, Any] | None:
    """The package around a copy, if the task can do without it."""
    npm = NPM.match(path)
    if npm:
        return None if any(map(RUNS_NPM.search, request["commands"])) else {"path": npm.group(), "installer": True}
    # A task has environments of its own, so it needs no Python package outside them.
    package = PYTHON_PACKAGE.match(path)
    return {"path": package.group(), "installer": _is_installer(package, request["tools"])} if package else None


def _is_installer(package: re.Match[str], tools: str | None) -> bool:
    """Nothing is installed while a solver works. But a program may import from the setuptools that came with it."""
    name = package.group(1) or package.group(2)
    came_with_tools = tools is not None and package.group().startswith(f"{tools}/")
    return name == "pip" or (name in ("setuptools", "pkg_resources", "wheel") and not came_with_tools)


def _search(folder: str, skipped: set[str], files: list[dict[str, Any]]) -> Iterator[str]:
    """The files and archives with a copy of a changed file."""
    skipped = {os.path.realpath(path) for path in skipped}
    for directory, folders, names in os.walk(folder):
        if os.path.realpath(directory) in skipped:
            folders.clear()
            continue
        for name in names:
            path = os.path.join(directory, name)
            if _is_copy(path, _read, files) or (name.endswith(ARCHIVES) and _holds_copy(path, files)):
                yield path


def _holds_copy(path: str, files: list[dict[str, Any]]) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [member.filename for member in archive.infolist() if member.file_size <= MAX_COPY_BYTES]
            return any(_is_copy(name, archive.read, files) for name in names)
    except Exception:  # Toolchains carry archives that are broken in every way, for their own tests.
        return False


def _is_copy(path: str, read: Callable[[str], bytes], files: list[dict[str, Any]]) -> bool:
    """It is named like a changed file, and holds enough of its new lines. An older copy tells nothing."""
    directory, name = os.path.split(path)
    for file in files:
        if file["name"] == _digest(name) and file["folder"] in (None, _digest(os.path.basename(directory))):
            present = {_digest("".join(line.split())) for line in read(path).decode("utf-8", "replace").splitlines()}
            if len(present.intersection(file["lines"])) >= min(ENOUGH_LINES, len(file["lines"]) // 2 + 1):
                return True
    return False


@functools.lru_cache(maxsize=1024)
def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


if __name__ == "__main__":
    if sys.argv[1] == "--installed":
        print_installed(sys.argv[2])
    else:
        list_removals(sys.argv[1:])
