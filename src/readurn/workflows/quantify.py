"""One sample, from its file to its folder."""

import os
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

from readurn.infer.estimation import estimate
from readurn.io.destination import new_folder
from readurn.io.quant_folder import write_quant_folder
from readurn.io.source import PathLike
from readurn.model.estimate import Estimate, Step
from readurn.model.sample import Sample
from readurn.workflows.loading import ReadOptions, load_sample


class Quantified(NamedTuple):
    sample: Sample
    estimate: Estimate


def quantify(
    path: PathLike,
    output: PathLike,
    *,
    method: str = "ml",
    threads: int | None = None,
    progress: Callable[[Step], object] | None = None,
    **options: Any,
) -> Quantified:
    """What `readurn quant` does. The other options are those of `ReadOptions`."""
    reading = ReadOptions(**options)
    with new_folder(output, filter(None, (path, reading.lengths))) as folder:
        sample = load_sample(path, reading, threads)
        result = estimate(sample.classes, method, threads, progress=progress)
        asked = {"input": path, "method": method, **asdict(reading)}
        asked = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in asked.items()}
        write_quant_folder(folder, sample, result, asked)
    return Quantified(sample, result)
