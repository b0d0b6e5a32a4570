"""Runs a build on no more cores than its memory allows: `COMMAND...`. It stands alone, for exported images.

Ninja, Cargo, Go and `nproc` count the cores that a process may use, and none of them looks at the memory.
"""

from __future__ import annotations

import contextlib
import os
import random
import re
import subprocess
import sys
from pathlib import Path

#: Ninja starts three jobs on two cores, and one file of C++ or Cython's output can take over 1 GiB.
BYTES_FOR_A_CORE = 2 * 2**30
#: A container sees its own group here. In each pair, the first file is that of cgroup v2.
GROUP = Path("/sys/fs/cgroup")
LIMITS = ("memory.max", "memory/memory.limit_in_bytes")
EVENTS = ("memory.events", "memory/memory.oom_control")


def main(command: list[str]) -> int:
    # macOS cannot confine a process, and some containers may not.
    with contextlib.suppress(AttributeError, OSError):
        cores = sorted(os.sched_getaffinity(0))
        most = max(1, _memory() // BYTES_FOR_A_CORE)
        # At random, so that the builds of one host do not all take the same.
        os.sched_setaffinity(0, random.sample(cores, min(most, len(cores))))
    kills = _count_kills()
    try:
        status = subprocess.call(command)
    except OSError as error:
        print(error, file=sys.stderr)
        return 127
    if _count_kills() > kills:
        print("A process of the build was killed for lack of memory.", file=sys.stderr)
    return status if status >= 0 else 128 - status


def _memory() -> int:
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_read_numbers(LIMITS, r"^(\d+)$")])


def _count_kills() -> int:
    return sum(_read_numbers(EVENTS, r"^oom_kill (\d+)$"))


def _read_numbers(files: tuple[str, ...], pattern: str) -> list[int]:
    numbers: list[int] = []
    for name in files:
        with contextlib.suppress(OSError):
            numbers += map(int, re.findall(pattern, (GROUP / name).read_text(), re.MULTILINE))
    return numbers


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
