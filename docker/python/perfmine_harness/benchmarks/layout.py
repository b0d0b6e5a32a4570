"""Lays a suite's files out as they will lie beside a workload, where they must not shadow the repository's package."""

from __future__ import annotations

import ast
import base64
import posixpath
import re
from pathlib import Path
from typing import Any, Iterable

from ..added_comments import without_added_comments
from ..changes.outline import imported_names, module_name, parse
from ..exchange import tree_root
from ..sources import files_under, read_bytes, read_text
from .absent import without_absent_imports
from .adapter import ENCODED, SUITE


class Layout:
    def __init__(self, request: dict[str, Any]) -> None:
        self._incoming: str = request["incoming"]
        self._modules: set[str] = set(request["modules"])
        self._source_folders: set[str] = set(request["source_folders"])
        #: Adapters find the suite from the path of a script. No file need be there.
        self.script = str(Path(self._incoming).resolve().parent / "laid" / "workload.py")
        self.suite = Path(self.script).parent / SUITE
        #: The repository's path of each file, by its path in the suite's folder.
        self.origins: dict[str, str] = {}
        #: The paths, in the suite's folder, of the modules that the commit adds or edits.
        self.edited: set[str] = set()
        #: Packages that the suite imports and the recipe lacks.
        self.absent: set[str] = set()
        self._own_names = {part for path in files_under(self._incoming) for part in re.split(r"[/.]", path)}

    def add_asv(self, folder: str) -> list[str]:
        """ASV imports its folder as a top-level package."""
        package = re.sub(r"\W", "_", posixpath.basename(folder))
        while package in self._modules or (self.suite / package).exists():
            package += "_"
        self.write(f"{package}/__init__.py", b"")
        origins = files_under(self._incoming, folder)
        return [self._add(origin, package + origin[len(folder) :], folder) for origin in origins]

    def add_tests(self, origins: Iterable[str]) -> dict[str, str]:
        """Tests keep their places, under other names for folders that are the repository's own packages."""
        placed = {}
        for origin in origins:
            parts = origin.split("/")
            inside = [n for n in range(1, len(parts)) if "/".join(parts[:n]) in self._source_folders]
            path = "/".join(part + "_" * (number + 1 in inside) for number, part in enumerate(parts))
            placed[origin] = self._add(origin, path, "/".join(parts[: max(inside, default=0) + 1]))
        return placed

    def write(self, path: str, content: bytes) -> None:
        (self.suite / path).parent.mkdir(parents=True, exist_ok=True)
        (self.suite / path).write_bytes(content)

    def read_text(self, path: str) -> str:
        return (self.suite / path).read_bytes().decode("utf-8", "replace")

    def files_for(self, used: Iterable[str], replaced: dict[str, str]) -> dict[str, str]:
        """The files that were seen in use, and data that they name, which native code may open unseen."""
        contents = {path: (self.suite / path).read_bytes() for path in used if (self.suite / path).is_file()}
        contents.update((path, text.encode()) for path, text in replaced.items())
        code = b"".join(content for path, content in contents.items() if path.endswith(".py"))
        for path in self.origins:
            if not path.endswith(".py") and re.search(rb"[\"'/]%b[\"']" % re.escape(Path(path).name.encode()), code):
                contents[path] = (self.suite / path).read_bytes()
        return dict(_as_text(f"{SUITE}/{path}", content) for path, content in sorted(contents.items()))

    def _add(self, origin: str, path: str, folder: str) -> str:
        content = read_bytes(self._incoming, origin)
        if path.endswith(".py"):
            if content != read_bytes(tree_root(), origin):
                self.edited.add(path)
                content = without_added_comments(content, read_text(tree_root(), origin))
            content, absent = without_absent_imports(_with_absolute_imports(content, origin, folder), self._own_names)
            self.absent |= absent
        self.write(path, content)
        self.origins[path] = origin
        return path


def _as_text(path: str, content: bytes) -> tuple[str, str]:
    try:
        return path, content.decode("utf-8")
    except UnicodeDecodeError:
        return path + ENCODED, base64.b64encode(content).decode()


def _with_absolute_imports(content: bytes, origin: str, folder: str) -> bytes:
    """Rewrites relative imports that leave `folder` for the package around it."""
    tree = parse(content) if b"from ." in content else None
    if tree is None:
        return content
    depth = origin.count("/") - folder.count("/")
    package = module_name(tree_root(), posixpath.join(posixpath.dirname(origin), "__init__.py"))
    lines = content.splitlines(keepends=True)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level > depth:
            target = next(imported_names(node, package))[1].rpartition(".")[0].encode()
            if target:
                lines[node.lineno - 1] = re.sub(rb"from +\.[\w.]*", b"from " + target, lines[node.lineno - 1], count=1)
    return b"".join(lines)
