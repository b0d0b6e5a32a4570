"""Django's models cannot be imported until it is set up, which in tests is the runner's work."""

from __future__ import annotations

import contextlib
import importlib
import os

#: Read before any test runs, since pytest-django also sets the variable where the recipe, and so a sample, lacks it.
USES_DJANGO = bool(os.environ.get("DJANGO_SETTINGS_MODULE"))
#: What a script needs ahead of the project's imports.
SCRIPT_OPENING = "import django\n\ndjango.setup()\n\n" if USES_DJANGO else ""


def set_up_django() -> None:
    """For a process that imports on behalf of its forks. A script that needs it reports the failure."""
    if USES_DJANGO:
        with contextlib.suppress(Exception):
            importlib.import_module("django").setup()
