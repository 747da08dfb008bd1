"""Runs whole programs for the benchmarks, and times any function."""

import shutil
import subprocess
import sys
import time

import pytest

# A child's peak memory includes its parent's, so a small parent stands between.
_MEASURE = (
    "import resource, subprocess, sys; "
    "code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024); sys.exit(code)"
)


def best_time(function, rounds):
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return min(times)


def program(*arguments, env=None):
    """A function that runs the command and returns its peak memory in MB."""
    if not shutil.which(arguments[0]):
        pytest.skip(f"{arguments[0]} is not installed")

    def run():
        command = [sys.executable, "-S", "-c", _MEASURE, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=env)
        assert done.returncode == 0, done.stderr[-2000:]
        return float(done.stdout)

    return run


def readurn_command(*arguments, env=None):
    return program(sys.executable, "-m", "readurn", *arguments, env=env)


def megabytes(peak):
    return f"{peak:.0f} MB"
