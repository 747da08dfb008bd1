"""Feeds mutated and cut inputs to the parsers: each must give an answer or a clear error.

Kernels are compiled with bounds checks, into a cache of their own, unless told otherwise.
"""

import argparse
import gzip
import os
import random
import struct
import sys
import tempfile
import warnings
import zlib
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import alignments
import readurn

TOKENS = [
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\0\0\0\0",
    b"\n",
    b"\t",
    b"-1",
    b"1e308",
    b"9" * 20,
    b".",
]


def as_bgzf(content):
    """Valid blocks around any content, so that mutations get past the CRC."""
    blocks = []
    for part in (*(content[at : at + 300] for at in range(0, len(content), 300)), b""):
        body = zlib.compress(part, wbits=-15)
        head = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
        blocks.append(head + body + struct.pack("<II", zlib.crc32(part), len(part)))
    return b"".join(blocks)


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, kind = rng.randrange(len(content) + 1), rng.randrange(10)
        if kind < 4:
            content[at : at + 1] = rng.randbytes(1)
        elif kind < 8:
            token = rng.choice(TOKENS)
            content[at : at + len(token) * rng.randrange(2)] = token
        else:
            del content[at : at + rng.choice([1, 5, 10**6])]
    return bytes(content)


def seeds(folder):
    """Each is a file's name, its content, and what wraps the content once it is mutated."""
    lines = [
        *alignments.pair("pair/1", "a"),
        *alignments.pair("pair", "c"),
        alignments.line("u", 4),
    ]
    lines += [alignments.line("a long read's name", 16, "b", 5, "9H400M2I7D99M", score=-300)]
    bam = alignments.write(folder / "seed.bam", lines).read_bytes()
    kallisto = {
        "matrix.ec": b"0\t0\n1\t1\n2\t0,1\n",
        "matrix.tcc.mtx": b"%%MatrixMarket matrix coordinate real general\n1 3 2\n1 1 4\n1 3 1e1\n",
    }
    for name, content in kallisto.items():
        (folder / name).write_bytes(content)
    return [
        *[("x.bam", gzip.decompress(bam), as_bgzf)] * 4,
        ("x.bam", bam, bytes),
        ("weighted", b"3\n2\na\nb\nc\n2\t0\t2\t0.25\t7.5e-01\t10\n1\t1\t1\t5\n", bytes),
        ("plain", b"3\n2\na\nb\nc\n2\t0\t2\t10\n1\t1\t5\n", gzip.compress),
        (
            "locus",
            b"The 2 transcripts:\nx 0.5 2 AB\ny xxxxx 1 B\n\nThe 9 reads:\na 4\nb 5\n",
            bytes,
        ),
        *((name, content, bytes) for name, content in kallisto.items()),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-bounds-checks", action="store_true")
    asked = parser.parse_args()
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", readurn.ConvergenceWarning)
    rng, outcomes = random.Random(asked.seed), Counter()
    with tempfile.TemporaryDirectory() as name:
        if not asked.no_bounds_checks:
            os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=name)
        cases = seeds(Path(name))
        for _ in range(asked.cases):
            file, content, wrap = rng.choice(cases)
            path, mutated = Path(name, file), mutate(content, rng)
            path.write_bytes(wrap(mutated))
            try:
                corrected = file in ("x.bam", "weighted", "locus")
                readurn.estimate(readurn.load_classes(path, threads=1, length_correction=corrected))
                outcomes["answers"] += 1
            except readurn.InputError:
                outcomes["errors"] += 1
            except BaseException:
                print(file, mutated)
                raise
            path.write_bytes(wrap(content))
    print(dict(outcomes))


if __name__ == "__main__":
    main()
