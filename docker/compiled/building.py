"""The parts of a step that do not depend on the language."""

from __future__ import annotations

import contextlib
import filecmp
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, Iterator

Request = Dict[str, Any]


def dispatch(arguments: list[str], steps: dict[str, Callable[[Request], object]]) -> None:
    """`STEP REQUEST [REPLY]`. The step `shell` takes the rest as its `words`, and does not return."""
    name, request, *reply = arguments
    if name == "shell":
        given = json.loads(Path(request).read_text("utf-8"))
        os.environ["PATH"] = given["path"]
        steps[name]({**given, "words": reply})
    result = steps[name](json.loads(Path(request).read_text("utf-8")))
    for path in reply:
        Path(path).write_text(json.dumps(result), "utf-8")


def find_cache(request: Request, in_layer: str) -> Path:
    """For a solver's own runs of the tool: a copy of what the layer has compiled."""
    cache = Path(tempfile.gettempdir(), "perfmine-compiled")
    if not cache.exists():
        partial = tempfile.mkdtemp()
        shutil.copytree(Path(request["layer"], in_layer), Path(partial, in_layer), symlinks=True)
        # Another run may have been quicker.
        with contextlib.suppress(OSError):
            os.rename(partial, cache)
    return cache


def attempt(command: list[str], folder: Path, env: dict[str, str]) -> str | None:
    """The command's output, or None if it fails. Its errors go to the log."""
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    return done.stdout.decode("utf-8", "replace") if done.returncode == 0 else None


def run(command: list[str], folder: Path, env: dict[str, str]) -> str:
    output = attempt(command, folder, env)
    if output is None:
        sys.exit(1)
    return output


def download_variables() -> dict[str, str]:
    """In an exported image, the certificates to trust arrive in a variable or beside the steps."""
    env = dict(os.environ)
    texts = [env.get("CA_CERTIFICATES", ""), *(path.read_text() for path in Path(__file__).parents[1].glob("ca.pem"))]
    if any(texts):
        texts += [path.read_text() for path in Path("/etc/ssl/certs").glob("ca-certificates.crt")]
        bundle = Path(tempfile.mkdtemp(), "ca.pem")
        bundle.write_text("\n".join(texts))
        env.update(SSL_CERT_FILE=str(bundle), CARGO_HTTP_CAINFO=str(bundle))
    return env


def write_files(folder: Path, files: dict[str, str]) -> None:
    """An empty text removes a file. A link of the tree's cannot lead a write out of the folder."""
    for name, text in files.items():
        path = folder / name
        if folder.resolve() not in (path.parent.resolve(), *path.parent.resolve().parents):
            sys.exit(f"error: {name} lies outside the tree")
        remove(path)
        if text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


@contextlib.contextmanager
def skeleton(files: dict[str, str]) -> Iterator[Path]:
    """A project of manifests and stubs, with none of the repository's code."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "repo")
        folder.mkdir()
        write_files(folder, files)
        yield folder


class Build:
    """Builds in a fresh copy of the tree, so that the recipe's files never touch the tree and no output is stale."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.root = Path(request["build"])
        self.work = self.root / "work"
        self.copy = self.work / "repo"
        self.bin = self.root / "bin"
        self.lib = self.root / "lib"
        self.tools = self.root / "tools"
        # A solver has them on the PATH when it builds.
        os.environ["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder != str(self.tools))
        self.targets: list[dict[str, Any]] = []
        self.failed: list[str] = []

    def __enter__(self) -> Build:
        for path in (self.work, self.bin, self.lib, self.root / "targets.json"):
            remove(path)
        # Cargo's layout, in which tests look for the project's programs.
        (self.bin / "deps").mkdir(parents=True)
        self.lib.mkdir()
        tree = self.request["tree"]
        shutil.copytree(
            tree,
            self.copy,
            symlinks=True,
            copy_function=shutil.copy,
            ignore=lambda folder, _: [".git", "target"] if folder == tree and os.path.exists(f"{tree}/.git") else [],
        )
        return self

    def prepare(self, env: dict[str, str]) -> None:
        write_files(self.copy, self.request["files"])
        for command in self.request["commands"]:
            print(run(["sh", "-c", command], self.copy, {**env, "PERFMINE_TREE": str(self.copy)}))

    def add(self, name: str, directory: str, kinds: list[str]) -> Path:
        """Where the binary of some tests or benchmarks belongs. They run in `directory` of the tree."""
        binary = f"bin/deps/{len(self.targets)}"
        self.targets.append({"name": name, "directory": directory, "kinds": kinds, "binary": binary})
        return self.root / binary

    def keep(self, compiled: Path, in_layer: Path) -> str:
        """A lasting path for a compiled library that drivers link. Only those of the tree take room in its build."""
        return str(
            in_layer if in_layer.exists() and filecmp.cmp(compiled, in_layer) else shutil.copy(compiled, self.lib)
        )

    def add_tool(self, name: str, command: list[str]) -> None:
        """For a solver's PATH."""
        self.tools.mkdir(exist_ok=True)
        (self.tools / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (self.tools / name).chmod(0o755)

    def add_shell_tool(self, name: str, steps: str, manifests: tuple[str, ...]) -> None:
        """The step `shell` starts the language's tool offline, with the recipe's manifests as in this build."""
        files = {path: text for path, text in self.request["files"].items() if Path(path).name in manifests}
        request = {**self.request, "files": files, "path": os.environ["PATH"]}
        launcher = [sys.executable, "-I", "-S", str(Path(__file__).parents[1] / "run_module.py")]
        self.add_tool(name, [*launcher, steps, "shell", str(self.tools / "request.json")])
        (self.tools / "request.json").write_text(json.dumps(request), "utf-8")

    def describe_library(self, **facts: object) -> None:
        """For docker/drivers."""
        (self.root / "library.json").write_text(json.dumps(facts), "utf-8")

    def __exit__(self, error: object, *_: object) -> None:
        remove(self.work)
        (self.work / "target").mkdir(parents=True)
        # Binaries hold these paths, in their line tables and for finding their data.
        self.copy.symlink_to(self.request["tree"])
        (self.work / "target/release").symlink_to(self.bin)
        if error is None and self.failed:
            sys.exit("\n".join(f"error: could not build {name}" for name in self.failed))
        if error is None:
            (self.root / "targets.json").write_text(json.dumps(self.targets))
