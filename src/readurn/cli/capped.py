"""Running under a cap on address space (`ulimit -v`), as some clusters set.

There LLVM and polars abort the process instead of raising, so a parent stays behind to say why.
"""

import importlib
import os
import signal
import sys

import click

INTERRUPTED, TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM  # Exit codes.

_LEAST = 500 << 20  # Under this the libraries may hang while they load.
_REAL_STDERR = "READURN_STDERR"
# Allocators reserve address space for each thread, which would double the need.
_FRUGAL = {"MALLOC_ARENA_MAX": "1", "_RJEM_MALLOC_CONF": "narenas:1,background_thread:false"}


def memory_cap() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if cap == resource.RLIM_INFINITY else cap


def over_cap(cap: int, cause: str) -> click.ClickException:
    cause = " ".join(cause.split())[:150]
    return click.ClickException(
        f"failed under a memory cap of {cap >> 20:,} MB ({cause}); raise it"
    )


def work_in_child(cap: int) -> None:
    """Returns only in the child, whose libraries then write their last words to a file."""
    if number := os.environ.pop(_REAL_STDERR, None):
        sys.stderr = os.fdopen(int(number), "w", buffering=1, errors="backslashreplace")
        importlib.import_module("scipy.linalg")  # Now, for OpenBLAS waits for ever for its memory.
        return
    code, cause = -1, f"readurn needs {_LEAST >> 20} MB to start"
    if cap >= _LEAST:
        code, cause = _run_again()
    if code in (-signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL):
        sys.exit(128 - code)
    if code not in (0, 1, 2, INTERRUPTED, TERMINATED):
        over_cap(cap, cause).show()
        code = 1
    sys.exit(code)


def _run_again() -> tuple[int, str]:
    """The exit code, and the first thing that a library said."""
    import subprocess
    import tempfile

    os.set_inheritable(stderr := os.dup(sys.stderr.fileno()), True)
    environment = _FRUGAL | dict(os.environ) | {_REAL_STDERR: str(stderr)}
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, *sys.orig_argv[1:]]
        child = subprocess.Popen(command, env=environment, stderr=log, close_fds=False)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child by itself.
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        code = child.wait()
        log.seek(0)
        return code, log.read(1000).decode(errors="replace").strip().partition("\n")[0] or "a crash"
