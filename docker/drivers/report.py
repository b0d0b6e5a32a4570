"""Turns a sample's report into JSON, in a process that runs none of the repository's code.

A driver's result is a line with three sizes in bytes, and then its text, its 64-bit floats and its 32-bit floats.
In the text, the bytes 1 and 2 stand for those floats. A string is quoted as it is, and its length comes after it, so
that two results first differ where their strings do. A command's report is JSON already.
"""

from __future__ import annotations

import json
import os
import re
import sys
from typing import Any

from program.outputs import MAX_TOLERATED_BYTES, SHOWN_BYTES, describe_with_floats

SIZES = re.compile(rb"(\d{1,12}) (\d{1,12}) (\d{1,12})\n")
# A workload's result is long, and may differ anywhere. Probes show less, since hundreds are answered at once.
SAMPLE_SHOWN_BYTES = 128 << 10


def main(_: list[str]) -> None:
    """Answers each request of supervision/serve.py, on the socket that is its standard input."""
    with open(os.dup(0), "wb") as replies:
        while line := sys.stdin.buffer.readline():
            result = read_report(sys.stdin.buffer.read(json.loads(line)["bytes"]), SAMPLE_SHOWN_BYTES)
            replies.write(json.dumps(result).encode() + b"\n")
            replies.flush()


def read_report(report: bytes, shown_bytes: int = SHOWN_BYTES) -> Any:
    line, newline, rest = report.partition(b"\n")
    known = json.loads(line or "null")
    if not newline:
        return known
    sizes = SIZES.match(rest)
    text, doubles, singles = map(int, sizes.groups()) if sizes else (0, 0, 0)
    if not sizes or sizes.end() + text + doubles + singles != len(rest) or doubles % 8 or singles % 4:
        return {**known, "error": "The driver ended without a whole result."}
    if doubles + singles > MAX_TOLERATED_BYTES:
        return {**known, "error": f"The result has over {MAX_TOLERATED_BYTES >> 20} MiB of floats."}
    body = rest[sizes.end() :]
    floats = body[text : text + doubles], body[text + doubles :]
    result = describe_with_floats(body[:text], *floats, shown_bytes=shown_bytes)
    return {**known, "outputs": {"result": result}, "returned_nothing": text == 0}
