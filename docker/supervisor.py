"""Takes samples on request, each in a fresh process with empty scratch space, and holds the clock.

A request and its reply are one line of JSON each (src/bench/side.ts). This process loads none of the repository's
code. The sample sends one-byte marks through a pipe and blocks after each until the clock has been read:

    S  the timed call starts
    R  it has returned
    L  reading its result was more work for the repository's code, so the clock stops here instead of at R
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import selectors
import signal
import stat
import subprocess
import sys
import time
from typing import Any

LOG_TAIL_BYTES = 4_000
MAX_RESULT_BYTES = 8_000_000
PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Makes a sample's runaway descendants our children, so that they can be found and ended. Linux only."""
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def pin(cores: int) -> None:
    """Keeps this process and its samples on the last cores, since the first takes most interrupts."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])


def children() -> list[int]:
    try:
        if os.waitpid(-1, os.WNOHANG)[0]:
            return children()
    except ChildProcessError:
        return []
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else []):
        with contextlib.suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def end_all(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    while orphans := children():
        for pid in orphans:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def lay_out(directory: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = os.path.normpath(os.path.join(directory, name))
        if not path.startswith(directory + os.sep):
            raise ValueError(f"the file {name!r} would lie outside its workload's folder")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            file.write(text)


def follow(process: subprocess.Popen[bytes], marks: int, acks: int, deadline: float) -> dict[str, Any]:
    """Reads the clock at each mark, until the sample exits or its time is up."""
    assert process.stdout is not None
    times: dict[str, float] = {}
    log = b""
    with selectors.DefaultSelector() as selector:
        for descriptor in (marks, process.stdout.fileno(), sys.stdin.fileno()):
            selector.register(descriptor, selectors.EVENT_READ)
        while time.perf_counter() < deadline:
            # A descendant may hold the pipes open after the sample has gone, so its exit is polled for.
            events = selector.select(0.25 if marks in selector.get_map() else 0.0005)
            now = time.perf_counter()
            if not events and process.poll() is not None:
                break
            for key, _ in events:
                if key.fd == sys.stdin.fileno():
                    sys.exit("perfmine has gone")
                data = os.read(key.fd, 1 if key.fd == marks else 65_536)
                if not data:
                    selector.unregister(key.fd)
                elif key.fd == marks:
                    times.setdefault(data.decode("latin-1"), now)
                    with contextlib.suppress(BrokenPipeError, BlockingIOError):
                        os.write(acks, b".")
                else:
                    log = (log + data)[-LOG_TAIL_BYTES:]
    seconds = times.get("L", times.get("R", -math.inf)) - times.get("S", math.inf)
    return {
        "exit_code": process.poll(),
        "seconds": seconds if seconds > 0 else None,
        "log": log.decode("utf-8", "replace"),
    }


def read_result(path: str) -> Any:
    try:
        # Not blocking, in case the sample left a pipe in the file's place.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return None
            return json.loads(file.read(MAX_RESULT_BYTES), parse_constant=str)
    except (OSError, ValueError, RecursionError):
        return None


def empty(folder: str) -> None:
    """Removes all that is in a folder, even what a sample locked."""
    with contextlib.suppress(OSError):
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(folder, 0o700)
        for entry in list(os.scandir(folder)):
            with contextlib.suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    empty(entry.path)
                    os.rmdir(entry.path)
                else:
                    os.unlink(entry.path)


def take_sample(request: dict[str, Any], scratch: str) -> dict[str, Any]:
    workload, work, result = (os.path.join(scratch, name) for name in ("workload", "work", "result.json"))
    os.mkdir(work)
    try:
        lay_out(workload, request["files"])
    except (ValueError, NotADirectoryError, IsADirectoryError, FileExistsError) as error:
        return {"exit_code": 1, "seconds": None, "total_seconds": 0, "log": str(error), "result": None}
    marks, their_marks = os.pipe()
    their_acks, acks = os.pipe()
    os.set_blocking(acks, False)
    order = {
        **request["sample"],
        "script": os.path.join(workload, request["script"]),
        "result": result,
        "marks": their_marks,
        "acks": their_acks,
    }
    order_path = os.path.join(scratch, "request.json")
    with open(order_path, "w", encoding="utf-8") as file:
        json.dump(order, file)

    started = time.perf_counter()
    with subprocess.Popen(
        [*request["command"], order_path],
        cwd=work,
        env={**os.environ, **request["env"], "HOME": work, "TMPDIR": work},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=(their_marks, their_acks),
        start_new_session=True,
    ) as process:
        os.close(their_marks)
        os.close(their_acks)
        try:
            reply = follow(process, marks, acks, started + request["timeout_seconds"])
            reply["total_seconds"] = time.perf_counter() - started
        finally:
            end_all(process)
            os.close(marks)
            os.close(acks)
    return {**reply, "result": read_result(result)}


def main() -> None:
    adopt_orphans()
    # Leaving through an exception ends the running sample too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        pin(request["cores"])
        scratch = os.path.join(os.path.realpath(request["scratch"]), f"sample-{os.urandom(4).hex()}")
        os.mkdir(scratch)
        reply = take_sample(request, scratch)
        # Before the reply, so that it does not share the core with another side's sample.
        for folder in (request["scratch"], *request["also_empty"]):
            empty(folder)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
