"""Compiles a driver against a build: `SETTING SCRIPT PROGRAM`. A failure's last line is its first error."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from program.workload import WorkloadError

from . import c, go, rust

# Each writes a `main` beside the script, and gives the commands that make the program there.
LANGUAGES = {".go": go.plan, ".rs": rust.plan, ".c": c.plan, ".cpp": c.plan}
ERROR = re.compile(r"^(?:.*\berror\b.*: |\S+\.go:\d+|.*undefined reference|.*relocation target).*", re.MULTILINE)
LOGGED_CHARACTERS = 3000


def main(arguments: list[str]) -> None:
    setting, script, program = json.loads(arguments[0]), Path(arguments[1]), arguments[2]
    try:
        commands = LANGUAGES[script.suffix](script, program, setting["places"])
    except WorkloadError as error:
        sys.exit(str(error))
    env = {**os.environ, **setting["env"]}
    for command in commands:
        done = subprocess.run(command, cwd=script.parent, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        log = done.stdout.decode("utf-8", "replace").replace(f"{script.parent}/", "")
        if done.returncode < 0:
            sys.exit(128 - done.returncode)
        if done.returncode != 0:
            first = ERROR.search(log)
            sys.exit(
                f"{log[:LOGGED_CHARACTERS]}\nIt does not compile: {first.group() if first else log[-200:].strip()}"
            )
