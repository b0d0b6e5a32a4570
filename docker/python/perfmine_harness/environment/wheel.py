"""Lays what a wheel adds to a tree into that tree, so that the code still loads from the checkout.

The editable installs of meson-python and scikit-build-core keep it elsewhere, and may rebuild at every import.
"""

from __future__ import annotations

import os
import re
import zipfile
from pathlib import Path


def lay_over(wheel: Path, roots: list[str], packages: Path) -> list[str]:
    """Returns the files that it added under `roots`. The metadata goes to `packages`."""
    placed = []
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            name = re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", member.filename)
            top = name.split("/")[0]
            if member.is_dir() or top.endswith(".data"):
                continue
            # Extracting under the new name leaves the care for `..` to zipfile.
            member.filename = name
            if top.endswith((".dist-info", ".pth")):
                archive.extract(member, packages)
                continue
            root = next((root for root in roots if os.path.exists(os.path.join(root, top))), roots[0])
            if not os.path.lexists(os.path.join(root, name)):
                placed.append(archive.extract(member, root))
                os.chmod(placed[-1], 0o755 if member.external_attr >> 16 & 0o100 else 0o644)
    return placed
