"""Copies a build before a solver edits it, so that the timer can run the base beside it: `BUILD COPY`.

A build holds its own path, in links, scripts and binaries. In the copy they all lead to the copy.
"""

from __future__ import annotations

import os
import shutil
import sys


def main(arguments: list[str]) -> None:
    build, copy = arguments
    old, new = os.fsencode(build), os.fsencode(copy)
    # Offsets in a binary hold only if the length does, and macOS runs none that was edited after it was signed.
    edits_binaries = len(old) == len(new) and sys.platform != "darwin"

    def copy_file(source: str, target: str) -> None:
        if not os.path.isfile(source):
            return
        with open(source, "rb") as file:
            content = file.read()
        with open(target, "wb") as file:
            file.write(content.replace(old, new) if edits_binaries or b"\0" not in content else content)
        # Bytecode is used only while its source has the same date.
        shutil.copystat(source, target)

    shutil.copytree(build, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"), copy_function=copy_file)
    for directory, folders, names in os.walk(copy):
        for link in (os.path.join(directory, name) for name in folders + names):
            target = os.readlink(link) if os.path.islink(link) else ""
            if f"{target}/".startswith(f"{build}/"):
                os.unlink(link)
                os.symlink(copy + target[len(build) :], link)
