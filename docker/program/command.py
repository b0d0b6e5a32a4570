"""Starts a workload's command, and waits for all that it started."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import shutil
import signal
import sys
from typing import Any, Callable, NamedTuple, NoReturn

from .workload import Plan, WorkloadError

LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
# Single digits, which is all that sh can name.
MARKS, ANSWERS, GATE = 3, 4, 9


class Ending(NamedTuple):
    """A signal's number is negative."""

    status: int
    high_water_bytes: int


def adopt_orphans() -> None:
    if sys.platform == "linux":
        LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def shut_out_children() -> None:
    """Closes this process's memory and descriptors, the clock's pipes among them, to the command."""
    if sys.platform == "linux":
        LIBC.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)


def variables_for(plan: Plan, setting: dict[str, Any]) -> dict[str, str]:
    """The built programs come first on the PATH."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PERFMINE_")}
    env = {**inherited, **setting["env"], **plan.env}
    env["PATH"] = os.pathsep.join([*setting["bin"], env["PATH"]])
    if plan.marks:
        env.update(PERFMINE_MARKS=str(MARKS), PERFMINE_ANSWERS=str(ANSWERS))
    if not os.path.isdir(plan.directory):
        raise WorkloadError(f"DIRECTORY is {plan.directory}, which is no folder.")
    program = plan.command[0]
    if not shutil.which(os.path.join(plan.directory, program) if os.sep in program else program, path=env["PATH"]):
        built = sorted(name for folder in setting["bin"] if os.path.isdir(folder) for name in os.listdir(folder))
        raise WorkloadError(f"There is no program {program}. The build made: {', '.join(built) or 'none'}.")
    return env


def in_child(work: Callable[[], int]) -> int:
    """Forks, and gives the child's id. What `work` returns is its exit status."""
    pid = os.fork()
    if pid == 0:
        status = 1
        try:
            status = work()
        except WorkloadError as error:
            print(error, file=sys.stderr)
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        finally:
            sys.stderr.flush()
            os._exit(status)
    return pid


def become(command: list[str], plan: Plan, env: dict[str, str], descriptors: dict[int, int]) -> NoReturn:
    """`descriptors` maps each number that the command gets to one of this process's. It inherits no other."""
    given = {0: os.open(plan.stdin or os.devnull, os.O_RDONLY), **descriptors}
    # Out of the way first, since a source may be another's target.
    moved = {target: fcntl.fcntl(source, fcntl.F_DUPFD_CLOEXEC, GATE + 1) for target, source in given.items()}
    for target, source in moved.items():
        os.dup2(source, target)
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.chdir(plan.directory)
    os.execvpe(command[0], command, env)


def gated(command: list[str]) -> list[str]:
    """
    A shell that says when it is ready, and becomes the command once it gets a line. Leaving a large interpreter
    behind thus happens before the clock starts, and the gauge never takes its pages for the command's.
    """
    return ["/bin/sh", "-c", f'echo >&{GATE}; read -r _ <&{GATE} && exec "$@" {GATE}>&-', "sh", *command]


def wait_for_all(pid: int) -> Ending:
    """Until the last descendant has gone, so that no work is left to the background. The status is that of `pid`."""
    status = high_water = 0
    with contextlib.suppress(ChildProcessError):
        while True:
            ended, raw, usage = os.wait4(-1, 0)
            high_water = max(high_water, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
            if ended == pid:
                status = -os.WTERMSIG(raw) if os.WIFSIGNALED(raw) else os.WEXITSTATUS(raw)
    return Ending(status, high_water)
