"""Rust's part: rustc is run on the crates that rust/steps.py has listed."""

from __future__ import annotations

import json
from pathlib import Path

from .source import write_main

CASE = "{index} => perfmine::sample(setup({arguments}), |inputs| perfmine::finish(run(inputs))),"
# As Cargo's release profile has them. Generic code is compiled here, and needs its line tables.
OPTIONS = ["--edition=2021", "-Copt-level=3", "-Cdebuginfo=line-tables-only", "--cap-lints=allow"]


def plan(script: Path, program: str, places: dict[str, str]) -> list[list[str]]:
    library = json.loads(Path(places["build"], "library.json").read_bytes())
    # After the driver's own text, so that its errors have their lines, and it may begin as a crate does.
    main = write_main("main.rs.template", script, CASE)
    with script.open("a", encoding="utf-8") as file:
        file.write(f"\n{main}")
    crates = [f"--extern={name}={file}" for name, file in library["crates"].items()]
    folders = [f"-Ldependency={folder}" for folder in library["folders"]]
    words = [*OPTIONS, *library["flags"], *crates, *folders, "--error-format=short", "--color=never"]
    return [[library["rustc"], *words, "-o", program, script.name]]
