"""Asks a project's build backend for the requirements that its files do not spell out."""

from __future__ import annotations

import email
import tempfile
from pathlib import Path
from typing import Any

from .project import Project
from .step import StepError, serve


def main(arguments: list[str]) -> None:
    serve(arguments, read_metadata)


def read_metadata(request: dict[str, Any]) -> dict[str, Any]:
    project = Project(request)
    project.fill_in_versioneer()
    with tempfile.TemporaryDirectory() as output:
        project.call_backend("metadata", output)
        for path in Path(output).glob("*.dist-info/METADATA"):
            fields = email.message_from_string(path.read_text(encoding="utf-8", errors="replace"))
            return {"name": fields["Name"], "requires": fields.get_all("Requires-Dist", [])}
    raise StepError("The build backend wrote no metadata", "backend")
