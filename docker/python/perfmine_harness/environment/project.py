"""A tree that is about to be built: where its code lies, its version, and its build backend."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ..exchange import write_json
from .backend import LEFT_OUT
from .step import StepError, compiler_error, harness_command, last_line, run, site_packages
from .wheel import lay_over


def metadata_text(name: str, version: str) -> str:
    return f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"


class Project:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.tree = Path(request["tree"])
        self.directory = self.tree / request["directory"]
        self.roots = [str(self.tree / root) for root in request["roots"]]
        if request["native"] and not self.roots:
            # All of its modules may come from the build.
            self.roots = [str(self.directory)]
        self.tools = os.path.join(request["layer"], "tools")
        self.dependencies = site_packages(os.path.join(request["layer"], "venv"))
        self.version = os.environ.get("PERFMINE_VERSION")
        self.native = Path(request["venv"]).with_name("native")
        #: For the front of the PATH. The wrapper of `cython` has to come before the real one.
        self.tool_folders = [*([str(self.native / "bin")] if request["native"] else []), f"{self.tools}/bin"]
        #: The files that a wheel added to the tree.
        self.placed: list[str] = []
        self._own_folders = self._by_products()

    def fill_in_versioneer(self) -> None:
        """Does what `git archive` would: versioneer takes a version from nowhere else once history is gone."""
        for path in (self.tree / name for name in self.request["version_files"]):
            text = path.read_bytes()
            prefix = re.search(rb"""tag_prefix = ["'](.*)["']""", text)
            if self.version and prefix and not path.is_symlink():
                names = b" (tag: " + prefix.group(1) + self.version.encode() + b")"
                path.write_bytes(text.replace(b"$Format:%d$", names).replace(b"$Format:%H$", b"0" * 40))

    def build_in_place(self, packages: Path) -> None:
        if not self.request["from_wheel"]:
            self.call_backend("editable", str(packages))
            return
        with tempfile.TemporaryDirectory() as directory:
            self.call_backend("wheel", directory)
            self.placed = lay_over(next(Path(directory).glob("*.whl")), self.roots, packages)

    def call_backend(self, action: str, output: str) -> None:
        information = self.directory / "PKG-INFO"
        # Tools that take the version from tags look here when there is no history, as in a source distribution.
        pretend = bool(self.version and self.request["name"]) and not os.path.lexists(information)
        if pretend:
            information.write_text(metadata_text(self.request["name"], self.version or "0"), encoding="utf-8")
        with tempfile.TemporaryDirectory() as directory:
            path = os.path.join(directory, "request.json")
            places = {"roots": self.roots, "dependencies": self.dependencies, "work": str(self.native / "work")}
            write_json(path, {**self.request, **places})
            done = run(
                harness_command(f"{self.tools}/bin/python", "backend", action, path, output),
                {"PATH": os.pathsep.join([*self.tool_folders, os.environ["PATH"]])},
                str(self.directory),
            )
        if done.returncode != 0:
            reason = (self.request["native"] and compiler_error(done.stdout)) or last_line(done.stdout)
            fault = "extension" if done.returncode == LEFT_OUT else "backend"
            raise StepError(f"The project does not build ({reason})", fault)
        if pretend:
            information.unlink()

    def remove_by_products(self) -> None:
        """Only the backend's. What a recipe's own commands leave may be what they are for."""
        if self.request["commands"]:
            return
        for folder in self._by_products() - self._own_folders:
            shutil.rmtree(folder, ignore_errors=True)

    def _by_products(self) -> set[Path]:
        patterns = ("*.egg-info", "*/*.egg-info", ".eggs", "build", "_skbuild")
        return {path for pattern in patterns for path in self.directory.glob(pattern)}
