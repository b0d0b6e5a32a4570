"""Runs the covering tests as the scorer does. Their ids are not all pytest's own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import List, Tuple

from .facts import ENVIRONMENT, HARNESS, OPTIONAL_NAMES, ORIGINALS, TEST_ARGUMENTS, TEST_SECONDS
from .unpacking import unpack


def run_covering_tests(tests: List[str], tree: str) -> Tuple[List[str], str]:
    """Gives those that passed, and the log."""
    settings = {"test_args": TEST_ARGUMENTS, "seconds": TEST_SECONDS, "optional_names": OPTIONAL_NAMES}
    request = json.dumps({"tests": tests, "originals": ORIGINALS, **settings})
    folder = Path(unpack({**HARNESS, "request.json": request}))
    reply, log = folder / "reply.json", folder / "log.txt"
    command = [sys.executable, str(folder / "launch.py"), "suite.run", str(folder / "request.json"), str(reply)]
    own = {"PERFMINE_TREE": tree, "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    # A pipe would stay open for as long as any process that a test left behind.
    with log.open("wb") as file:
        done = subprocess.run(command, env={**os.environ, **ENVIRONMENT, **own}, stdout=file, stderr=file, cwd=folder)
    passed = json.loads(reply.read_bytes())["passed"] if done.returncode == 0 and reply.exists() else []
    return passed, log.read_text("utf-8", "replace")
