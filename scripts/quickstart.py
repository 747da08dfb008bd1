"""Needs only Python: makes .venv in the checkout, installs readurn there, and runs it.

python3 scripts/quickstart.py demo    quantify a simulated sample, into out/
python3 scripts/quickstart.py test    run the tests; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*arguments):
    print("$", *arguments, flush=True)
    if code := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(code)


def main(what=None, *arguments):
    if what not in ("demo", "test"):
        sys.exit(__doc__)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    run("pip", "install", "--quiet", "--editable", ".[test]" if what == "test" else ".")
    if what == "test":
        return run("pytest", *arguments)
    run("readurn", "simulate", "--genes", "2000", "-o", "out/sample")
    run("readurn", "quant", "out/sample", "-o", "out/quant")


if __name__ == "__main__":
    main(*sys.argv[1:])
