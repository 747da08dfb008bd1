"""Each read's responsibilities, as a table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xopen import xopen

from readurn.model.sample import ReadShares


def write_read_shares(path: Path, parts: Iterable[ReadShares], transcripts: Sequence[str]) -> None:
    """A row for each read and each transcript that has a share of it."""
    import polars as pl

    names = pl.Series(transcripts)
    file: Any = xopen(path, "wb", threads=0, compresslevel=1)
    with file:
        file.write(b"read\ttranscript\tprobability\n")
        for part in parts:
            kept = part.shares > 0
            reads = np.arange(len(part.names)).repeat(np.diff(part.start))[kept]
            columns = {
                "read": pl.Series(np.strings.decode(part.names, errors="replace")).gather(reads),
                "transcript": names.gather(part.members[kept]),
                "probability": part.shares[kept].astype(np.float32),
            }
            file.write(
                pl.DataFrame(columns).write_csv(include_header=False, separator="\t").encode()
            )
