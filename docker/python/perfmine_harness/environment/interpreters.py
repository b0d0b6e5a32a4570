"""Finds a Python of a wanted version, or the next best."""

from __future__ import annotations

import glob
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator

from .step import StepError
from .uv import Uv

RETRY_DOWNLOAD_SECONDS = 3600


def choose(versions: list[str], uv: Uv) -> tuple[str, str]:
    """The first of `versions` that can be had, and its program. Only the very first is worth a download."""
    for version in versions:
        program = _find(version, uv)
        if program is None and version == versions[0] and _download(version, uv):
            program = _find(version, uv)
        if program is not None:
            return version, program
    raise StepError(
        f"The sandbox has no Python {' or '.join(versions)}. Install Python {versions[0]}, "
        "or in Docker choose a base image that has it",
        "machine",
    )


def downloads(uv: Uv) -> str:
    return os.path.join(uv.cache, "pythons")


def _find(version: str, uv: Uv) -> str | None:
    for program in _candidates(version, uv):
        try:
            done = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            continue
        if done.stdout.startswith(f"Python {version}."):
            return os.path.realpath(program)
    return None


def _candidates(version: str, uv: Uv) -> Iterator[str]:
    name = f"python{version}"
    for directory in os.get_exec_path():
        parent, last = os.path.split(directory.rstrip("/"))
        if last == "shims":
            # A shim's choice depends on the working directory and on HOME. These are pyenv's, asdf's and mise's.
            for store in ("versions", "installs/python"):
                yield from _installed(os.path.join(parent, store), f"{version}.*", name)
        else:
            yield os.path.join(directory, name)
    yield sys.executable
    yield from _installed(downloads(uv), f"cpython-{version}.*", name)


def _installed(store: str, pattern: str, name: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(store), pattern, "bin", name)), reverse=True)


def _download(version: str, uv: Uv) -> bool:
    """A failure is remembered for a while, so that a machine behind a firewall does not wait on every commit."""
    failed = Path(uv.cache, f"no-download-{version}")
    if os.environ.get("UV_PYTHON_DOWNLOADS") == "never":
        return False
    if failed.exists() and time.time() - failed.stat().st_mtime < RETRY_DOWNLOAD_SECONDS:
        return False
    done = uv.run(
        "python", "install", "--no-bin", "--install-dir", downloads(uv), version, env={"UV_HTTP_RETRIES": "0"}
    )
    if done.returncode != 0:
        failed.touch()
    return done.returncode == 0
