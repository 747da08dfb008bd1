"""When the machine fails: a clear error or a right result, and nothing of the user's lost."""

import os
import subprocess
import sys

import pytest

from alignments import simulated_pairs, write
from support import contents

resource = pytest.importorskip("resource")


def start(*arguments, largest_file=None, **options):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    command = [sys.executable, "-B", "-m", "readurn", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, preexec_fn=largest_file and limit, **pipes, **options)


def assert_one_error(process, message):
    (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert line.startswith("Error: ")
    assert message in line


@pytest.fixture
def earlier(cli, tmp_path):
    """An input, and the output of an earlier run."""
    cli("simulate", "--genes", 500, "-o", tmp_path / "in")
    cli("quant", tmp_path / "in", "-o", tmp_path / "out", "--bootstraps", 2)
    return "quant", tmp_path / "in", "-o", tmp_path / "out"


def test_a_full_disk_keeps_the_earlier_folder(earlier, tmp_path):
    before = contents(tmp_path)
    for options in [], ["--bootstraps", 30]:
        assert_one_error(start(*earlier, *options, largest_file=20_000), "cannot write")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["calls.tsv", "calls.tsv.gz", "calls.xlsx", "calls.parquet"])
def test_a_full_disk_keeps_the_earlier_calls(cli, tmp_path, name):
    (tmp_path / "in").write_text(
        "well,seq,n\n" + "".join(f"{k},A{k * k},{k}\n" for k in range(999))
    )
    cli("pick", tmp_path / "in", "-o", tmp_path / name)
    before = contents(tmp_path)
    assert_one_error(start("pick", tmp_path / "in", "-o", tmp_path / name, largest_file=2000), name)
    assert contents(tmp_path) == before


def test_a_full_disk_while_spilling(cli, tmp_path):
    arguments = (
        "quant",
        write(tmp_path / "in.bam", *simulated_pairs(500)[:2]),
        "-o",
        tmp_path / "out",
    )
    cli(*arguments)
    assert_one_error(start(*arguments, "--memory", 0, largest_file=2000), "--tmp-dir")


def test_a_kill_while_writing_keeps_the_earlier_folder(cli, earlier, tmp_path):
    before = contents(tmp_path / "out")
    with start(*earlier, "--bootstraps", 100_000) as process:
        while not list(tmp_path.glob(".readurn-partial-*/aux_info/bootstrap/bootstraps.gz")):
            assert process.poll() is None
        process.kill()
    assert contents(tmp_path / "out") == before
    cli(*earlier)


def test_runs_into_one_folder_leave_one_whole_result(earlier, tmp_path):
    before = contents(tmp_path / "out")
    processes = [start(*earlier, "--bootstraps", 2) for _ in range(4)]
    errors = [process.communicate()[1] for process in processes]
    assert "" in errors
    assert not any("Traceback" in error for error in errors)
    assert contents(tmp_path / "out") == before


def test_a_closed_pipe_is_no_crash(earlier, tmp_path):
    (tmp_path / "counts").write_text("well,seq,n\nA1,X,9\n")
    for arguments in earlier, ("pick", tmp_path / "counts", "-o", "-"):
        with start(*arguments) as process:
            process.stdout.close()
            assert "Traceback" not in process.stderr.read()
    assert (tmp_path / "out/quant.sf").exists()


def test_cold_processes_share_a_cache_and_agree_with_a_warm_one(earlier, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(name):
        return start(*earlier[:3], tmp_path / name, "--gibbs", 2, "--no-intervals", env=environment)

    said = [process.communicate()[1] for process in [run("a"), run("b")]]
    assert any(text.startswith("Compiling kernels") for text in said)
    assert run("warm").communicate()[1] == ""
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "warm")


def test_a_memory_cap_is_named(earlier, tmp_path):
    before = contents(tmp_path)
    command = 'ulimit -v 150000; exec "$@"', "-", sys.executable, "-B", "-m", "readurn", *earlier
    process = subprocess.Popen(
        ["bash", "-c", *map(str, command)], stderr=subprocess.PIPE, text=True
    )
    assert_one_error(process, "memory")
    assert contents(tmp_path) == before
