"""Makes a layer: `venv` has the dependencies, and `tools` has what builds the project."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from . import rust
from .interpreters import choose, downloads
from .step import StepError, harness_command, last_line, run, serve
from .uv import Uv


def main(arguments: list[str]) -> None:
    serve(arguments, make_layer)


def make_layer(request: dict[str, Any]) -> None:
    layer, wanted = request["layer"], request["pythons"][0]
    uv = Uv(request["cache"])
    version, python = choose(request["pythons"], uv)
    downloaded = python.startswith(os.path.realpath(downloads(uv)) + os.sep)
    if downloaded:
        # The cache is not there when the layer is used.
        shutil.copytree(Path(python).parents[1], os.path.join(layer, "python"), symlinks=True)
        python = os.path.join(layer, "python", "bin", os.path.basename(python))
    if request["owns_system"] and request["system_packages"]:
        install_system_packages(request["system_packages"], python)
    crates = [entry for entry in request["build_dependencies"] if entry.startswith(rust.PREFIX)]
    if crates:
        rust.vendor(crates, layer, uv.cache)
    tools = [entry for entry in request["build_dependencies"] if entry not in crates]
    for name, locked in (("tools", tools), ("venv", request["dependencies"])):
        reason = _install(uv, python, os.path.join(layer, name), locked, request["as_of"])
        if reason is not None and version != wanted:
            raise StepError(f"This recipe does not install on Python {version}. Install Python {wanted}", "machine")
        if reason is not None:
            raise StepError(f"The dependencies do not install ({reason})")
    # The official images ship their standard library without bytecode.
    library = ["--standard-library"] if request["owns_system"] or downloaded else []
    run(harness_command(python, "bytecode", os.path.join(uv.cache, "bytecode"), layer, *library))


def _install(uv: Uv, python: str, venv: str, locked: list[str], as_of: str | None) -> str | None:
    done = uv.run("venv", "--quiet", "--no-project", "--python", python, venv)
    if done.returncode != 0:
        raise StepError(f"Could not make a virtual environment ({last_line(done.stdout)})", "machine")
    # uv's patch for old distutils would be imported by every sample.
    for patch in Path(venv).glob("lib/*/site-packages/_virtualenv.*"):
        patch.unlink()
    if not locked:
        return None
    with tempfile.TemporaryDirectory() as directory:
        lock = Path(directory, "lock.txt")
        lock.write_text("\n".join(locked), encoding="utf-8")
        command = ["install", "--quiet", "--no-deps", "--python", os.path.join(venv, "bin", "python"), "-r", str(lock)]
        # The date governs the tools that build source distributions, but this machine's index may give no dates.
        if as_of and uv.pip(*command, "--exclude-newer", as_of) is None:
            return None
        return uv.pip(*command)


def install_system_packages(packages: list[str], python: str) -> None:
    if shutil.which("apt-get") is None:
        print(f"The base image has no apt-get, so it must already have: {' '.join(packages)}")
        return
    if "gcc" in packages and python.startswith("/usr/bin/"):
        packages = [*packages, f"{os.path.basename(python)}-dev"]
    _apt("update", "--error-on=any")
    # Debian keeps a recent Rust under these names, for its browsers. Few crates still build with the usual one.
    if "cargo" in packages and "Package:" in run(["apt-cache", "show", "cargo-web"]).stdout:
        packages = [f"{name}-web" if name in ("cargo", "rustc") else name for name in packages]
    _apt("install", "--no-install-recommends", "--", *packages)


def _apt(action: str, *arguments: str) -> None:
    # apt cannot switch to its own user in a container that has dropped its capabilities.
    command = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", action, *arguments]
    done = run(command, {"DEBIAN_FRONTEND": "noninteractive"})
    if done.returncode != 0:
        fault = "machine" if action == "update" or "Failed to fetch" in done.stdout else "project"
        raise StepError(f"The system packages do not install ({last_line(done.stdout)})", fault)
