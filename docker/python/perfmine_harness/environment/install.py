"""Builds a tree, offline, into a small virtual environment that also sees the layer's packages."""

from __future__ import annotations

import configparser
import os
import re
import shlex
import venv
from pathlib import Path
from typing import Any

from .bytecode import compile_all, sources_under
from .extensions import Extensions
from .project import Project, metadata_text
from .step import StepError, harness_command, last_line, run, serve, site_packages


def main(arguments: list[str]) -> None:
    serve(arguments, install)


def install(request: dict[str, Any]) -> None:
    project = Project(request)
    home = request["venv"]
    python = os.path.join(home, "bin", "python")
    venv.EnvBuilder(symlinks=True).create(home)
    packages = Path(site_packages(home))
    # These files are read in the order of their names, so the tree comes before the layer.
    (packages / "0-tree.pth").write_text("".join(f"{root}\n" for root in project.roots), encoding="utf-8")
    _add_site(packages / "zz-layer.pth", project.dependencies)

    later = "".join(f"{project.tree / root}\n" for root in request["later_roots"])
    if later:
        (packages / "zzz-later.pth").write_text(later, encoding="utf-8")

    project.fill_in_versioneer()
    extensions = Extensions(project) if request["native"] else None
    if request["commands"]:
        _run_commands(project, home, packages)
    elif request["backend"]:
        project.build_in_place(packages)
    if extensions:
        extensions.take_stock()
    project.remove_by_products()
    if request["name"] and not any(packages.glob("*.dist-info")) and not any(packages.glob("*.egg-link")):
        _write_metadata(packages, request["name"], project.version or "0")
    for name, version in request["siblings"].items():
        _write_metadata(packages, name, version)
    write_scripts(packages, python)

    compile_all([source for path in [*request["code"], packages] for source in sources_under(str(project.tree / path))])
    done = run(harness_command(python, "check", str(project.tree), *request["modules"]), cwd=home)
    if done.returncode != 0:
        raise StepError(f"The code does not load from the checkout ({last_line(done.stdout)})")
    if extensions:
        extensions.check(python)


def _write_metadata(packages: Path, name: str, version: str) -> None:
    information = packages / f"{re.sub(r'[-.]+', '_', name)}-{version}.dist-info"
    information.mkdir(exist_ok=True)
    (information / "METADATA").write_text(metadata_text(name, version), encoding="utf-8")


def _add_site(file: Path, directory: str) -> None:
    file.write_text(f"import site; site.addsitedir({directory!a})\n", encoding="utf-8")


def _run_commands(project: Project, home: str, packages: Path) -> None:
    tools = packages / "1-tools.pth"
    _add_site(tools, site_packages(project.tools))
    path = os.pathsep.join([f"{home}/bin", *project.tool_folders, os.environ["PATH"]])
    for command in project.request["commands"]:
        done = run(["sh", "-c", command], {"PATH": path, "VIRTUAL_ENV": home}, str(project.tree))
        if done.returncode != 0:
            raise StepError(f"The build command `{command}` failed ({last_line(done.stdout)})")
    tools.unlink()


def write_scripts(packages: Path, python: str) -> None:
    for path in packages.glob("*.dist-info/entry_points.txt"):
        groups = configparser.ConfigParser(delimiters=["="], interpolation=None, strict=False)
        groups.optionxform = str  # type: ignore[assignment, method-assign]
        groups.read(path, encoding="utf-8")
        for name, target in groups.items("console_scripts") if groups.has_section("console_scripts") else []:
            module, _, function = target.split("[")[0].replace(" ", "").partition(":")
            script = Path(python).with_name(os.path.basename(name))
            if not os.path.lexists(script):
                call = f"import sys; from {module} import {function.split('.')[0]}; sys.exit({function}())"
                # Through the shell, because a `#!` line can hold neither a long path nor a space.
                arguments = shlex.join([python, "-c", f"import sys; del sys.path[0], sys.argv[0]; {call}", str(script)])
                script.write_text(f'#!/bin/sh\nexec {arguments} "$@"\n', encoding="utf-8")
                script.chmod(0o755)
