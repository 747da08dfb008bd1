"""Runs the benchmarks, and rewrites the table and the plot of docs/performance.md.

Arguments go to pytest, so `-k pick` measures those rows again and keeps the rest.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/performance.md"
HEADER = "| What | Time | Beside | Its time | Ratio | Note |\n|---|--:|---|--:|--:|---|\n"


def measure(arguments):
    with tempfile.TemporaryDirectory() as folder:
        (results := Path(folder, "ratios")).touch()
        command = [sys.executable, "-m", "pytest", "benchmarks", "--benchmark-quiet", *arguments]
        code = subprocess.call(command, cwd=ROOT, env=os.environ | {"READURN_RATIOS": str(results)})
        return code, list(map(json.loads, results.read_text().splitlines()))


def figures(number):
    return f"{float(f'{number:.3g}'):,g}"


def duration(seconds):
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= s)
    return f"{figures(seconds / (scale or 1e-6))} {unit}"


def cells(row):
    ratio = row["their_seconds"] / row["seconds"]
    verdict = f"costs {figures(1 / ratio)}" if row["per"] else f"{figures(ratio)}x"
    times = duration(row["seconds"]), duration(row["their_seconds"])
    return row["what"], times[0], row["beside"], times[1], verdict, row["note"]


def plot(rows):
    """The speed-ups over other people's programs."""
    rows = [
        row
        for row in rows
        if row[4].endswith("x") and re.search("salmon|kallisto|RSEM|Nano|pandas", row[2])
    ]
    ax = Figure((9, 1 + 0.3 * len(rows)), layout="constrained").subplots()
    labels = [f"{row[0]}, beside {row[2]}".replace("`", "") for row in rows]
    bars = ax.barh(labels, [float(row[4][:-1].replace(",", "")) for row in rows], color="#0072b2")
    ax.bar_label(bars, [f" {row[4]}" for row in rows])
    ax.set(xscale="log", xlim=(1, 1000), xlabel="times as fast", ylim=(len(rows) - 0.5, -0.5))
    ax.tick_params(axis="y", labelsize="small")
    ax.figure.savefig(ROOT / "docs/images/performance.png")


def main():
    code, measured = measure(sys.argv[1:])
    before, _, rest = PAGE.read_text().partition(HEADER)
    table = re.match(r"(\|.*\n)*", rest)[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    rows = list({(row[0], row[2]): row for row in [*rows, *map(cells, measured)]}.values())
    lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    PAGE.write_text(before + HEADER + lines + rest[len(table) :])
    plot(rows)
    sys.exit(code)


if __name__ == "__main__":
    main()
