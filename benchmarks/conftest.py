"""Each benchmark times readurn and its yardsticks in one run, and the summary gives the ratios.

No benchmark asserts a time. Those whose data or peer is absent skip.
"""

import json
import os

import pytest

from processes import best_time
from support import SHARED

_rows = []


@pytest.fixture
def record():
    """Adds a ratio to the summary."""

    def add(what, seconds, beside, their_seconds, per=False, note=""):
        row = {"what": what, "seconds": seconds, "beside": beside, "their_seconds": their_seconds}
        _rows.append(row | {"per": per, "note": note})

    return add


@pytest.fixture
def race(benchmark, record):
    """Times `ours`, then each yardstick, at the best of some rounds.

    A yardstick is a function, or a list of them of which the fastest counts; paired with a
    number, it does that fraction of the work. `per` makes the ratio a cost, not a speed-up.
    """

    def run(what, ours, beside, *, rounds=7, their_rounds=None, per=False, note=None):
        result = benchmark.pedantic(ours, rounds=rounds, warmup_rounds=1)
        seconds = benchmark.stats.stats.min
        for name, rivals in beside.items():
            rivals, scale = rivals if isinstance(rivals, tuple) else (rivals, 1)
            rivals = rivals if isinstance(rivals, list) else [rivals]
            theirs = scale * min(best_time(rival, their_rounds or rounds) for rival in rivals)
            benchmark.extra_info[name] = theirs
            record(what, seconds, name, theirs, per, note(result) if note else "")
        return result

    return run


@pytest.fixture(scope="session")
def data():
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def bam():
    """A transcriptome BAM of 2 million pairs. READURN_FASTA has its transcripts."""
    if not {"READURN_BAM", "READURN_FASTA"} <= set(os.environ):
        pytest.skip("READURN_BAM and READURN_FASTA are not set")
    return os.environ["READURN_BAM"]


def pytest_terminal_summary(terminalreporter):
    for row in _rows:
        ratio = row["their_seconds"] / row["seconds"]
        verdict = f"costs {1 / ratio:.3g} of" if row["per"] else f"{ratio:.3g}x"
        terminalreporter.write_line(
            f"{row['what']}: {row['seconds']:.3g} s, {verdict} {row['beside']} "
            f"({row['their_seconds']:.3g} s) {row['note']}"
        )
    if path := os.environ.get("READURN_RATIOS"):
        with open(path, "a") as file:  # noqa: PTH123
            file.writelines(json.dumps(row) + "\n" for row in _rows)
