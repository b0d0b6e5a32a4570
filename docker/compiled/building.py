"""The parts of a step that do not depend on the language."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, Iterator

Request = Dict[str, Any]


def dispatch(arguments: list[str], steps: dict[str, Callable[[Request], object]]) -> None:
    """`STEP REQUEST [REPLY]`"""
    name, request, *reply = arguments
    result = steps[name](json.loads(Path(request).read_text("utf-8")))
    for path in reply:
        Path(path).write_text(json.dumps(result), "utf-8")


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
        self.targets: list[dict[str, Any]] = []
        self.failed: list[str] = []

    def __enter__(self) -> Build:
        for path in (self.work, self.bin, self.root / "targets.json"):
            remove(path)
        # Cargo's layout, in which tests look for the project's programs.
        (self.bin / "deps").mkdir(parents=True)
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
