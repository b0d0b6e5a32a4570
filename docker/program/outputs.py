"""Turns what a command wrote into the fingerprints that src/outputs compares."""

from __future__ import annotations

import array
import base64
import glob
import hashlib
import json
import os
import re
from typing import IO, Any, Iterator, Mapping, Sequence

from .workload import WorkloadError

PREVIEW_BYTES = 200
# Of a text with floats, this much travels as it is, so that a difference can be shown.
SHOWN_BYTES = 4096
CHUNK_BYTES = 1 << 20
# Whole ones too, as which floats may be printed, and Fortran's exponents. No part of a name, or of 1.2.3.
NUMBER = re.compile(rb" *(?<![\w.])([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eEdD][-+]?\d+)?)(?!\w|\.\d) *")
MAX_TOLERATED_BYTES = 32 << 20


def fingerprints(
    declared: Sequence[str], streams: Mapping[str, IO[bytes]], status: int, tolerance: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """One for each declared output, so that a difference can be named, and `result` for them all."""
    found = {}
    for name in declared:
        files = _open_files(name) if name not in streams else iter([("", streams[name])])
        label = name if name in streams else f"the file {name}"
        found[label] = _describe_numbers(files, tolerance) if tolerance else _describe_bytes(files)
    whole = _hash([str(status), *(each["exact"] for each in found.values())])
    result = {"exact": whole, "preview": f"exit status {status}"}
    # Its graph is what is compared, and the hash then only tells whether the outputs follow the seed.
    return {**found, "result": {**result, "graph": json.dumps([result["preview"]])} if tolerance else result}


def describe_with_floats(
    text: bytes,
    doubles: bytes,
    singles: bytes = b"",
    tolerance: Mapping[str, float] | None = None,
    shown_bytes: int = SHOWN_BYTES,
) -> dict[str, Any]:
    """The text, in which the bytes 1 and 2 stand for the floats, has to be equal. They only have to be close."""
    digest = hashlib.sha256(text).hexdigest()
    runs = [["floats", 64, "list", _encode(doubles), tolerance], ["floats", 32, "list", _encode(singles)]]
    shown = f"{text[:shown_bytes].decode('latin-1')} ({len(text)} bytes, {digest})"
    first = {
        1: iter(array.array("d", doubles[: 8 * PREVIEW_BYTES])),
        2: iter(array.array("f", singles[: 4 * PREVIEW_BYTES])),
    }
    preview = re.sub(rb"[\1\2]", lambda found: b"%g" % next(first[found[0][0]], 0), text[:PREVIEW_BYTES])
    graph = [[1], ["tuple", [shown, [2], [3]]], *runs] if doubles or singles else [shown]
    exact = _hash([digest, hashlib.sha256(doubles + singles).hexdigest()])
    return {"exact": exact, "preview": repr(preview[:PREVIEW_BYTES])[2:-1], "graph": json.dumps(graph)}


def _describe_numbers(files: Iterator[tuple[str, IO[bytes]]], tolerance: Mapping[str, float]) -> dict[str, Any]:
    """The spaces around a number are left out, since columns are padded to its width."""
    text = b""
    for path, file in files:
        file.seek(0)
        text += (os.fsencode(f"{path}:\n") if path else b"") + file.read(MAX_TOLERATED_BYTES + 1)
        if len(text) > MAX_TOLERATED_BYTES:
            raise WorkloadError(f"With a TOLERANCE, an output may have up to {MAX_TOLERATED_BYTES >> 20} MiB.")
    parts = NUMBER.split(text)
    numbers = array.array("d", (float(word.lower().replace(b"d", b"e")) for word in parts[1::2]))
    return describe_with_floats(b"\1".join(parts[::2]), numbers.tobytes(), tolerance=tolerance)


def _describe_bytes(files: Iterator[tuple[str, IO[bytes]]]) -> dict[str, Any]:
    digests, previews = [], []
    for path, file in files:
        file.seek(0)
        start = file.read(PREVIEW_BYTES)
        digest = hashlib.sha256(start)
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
        digests += [path, digest.hexdigest()]
        previews.append(repr(start)[1:])
    return {"exact": _hash(digests), "preview": previews[0]}


def _open_files(pattern: str) -> Iterator[tuple[str, IO[bytes]]]:
    """A folder stands for all the files in it. Only regular files count: reading a pipe could do the work."""
    matches = glob.glob(pattern, recursive=True)
    inside = [os.path.join(folder, name) for match in matches for folder, _, names in os.walk(match) for name in names]
    paths = sorted({path for path in matches + inside if os.path.isfile(path) and not os.path.islink(path)})
    if not paths:
        raise WorkloadError(f"The command wrote no file that matches {pattern}.")
    for path in paths:
        with open(path, "rb") as file:
            yield path, file


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _hash(parts: list[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()
