"""Recognises an input and reads it into a sample."""

import re
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np

from readurn.io.abundance_table import read_lengths
from readurn.io.locus_file import parse_locus
from readurn.io.salmon_classes import (
    find_class_file,
    read_class_file,
    starts_class_file,
)
from readurn.io.source import FileError, PathLike, first_existing, open_bytes, read_json
from readurn.model.classes import ReadClasses, length_weighted
from readurn.model.sample import Sample
from readurn.model.targets import Targets
from readurn.runtime.threads import Pool

_LARGEST_LOCUS_FILE = 1 << 20


@dataclass(frozen=True)
class ReadOptions:
    """How to read an input.

    Attributes
    ----------
    lengths
        A file of transcript lengths. By default, the quant.sf of a salmon folder.
    length_correction
        If false, every transcript's effective length is 1.
    """

    lengths: PathLike | None = None
    length_correction: bool = True


def load_classes(path: PathLike, *, threads: int | None = None, **options: Any) -> ReadClasses:
    """Read any input that `readurn quant` takes. The options are those of `ReadOptions`."""
    return load_sample(path, ReadOptions(**options), threads).classes


def load_sample(path: PathLike, options: ReadOptions, threads: int | None) -> Sample:
    if Path(path).is_dir():
        path = _file_in(Path(path))
    with open_bytes(path) as stream, Pool(threads) as pool:
        if starts_class_file(stream.peek(256)[:256]):
            sample = _salmon_sample(Path(path), stream, options, pool)
        else:
            sample = _locus_sample(path, stream, options)
        sample.classes.require_reads()
    return sample


def _file_in(folder: Path) -> Path:
    if found := find_class_file(folder):
        return found
    raise FileError(folder, "it has no aux_info/eq_classes.txt; run salmon with --dumpEqWeights")


def _locus_sample(path: PathLike, stream: BufferedReader, options: ReadOptions) -> Sample:
    content = stream.read(_LARGEST_LOCUS_FILE + 1)
    if not content.strip():
        raise FileError(path, "it is empty; give a sample's reads")
    if len(content) > _LARGEST_LOCUS_FILE:
        raise FileError(path, "it is no input that readurn knows; see the formats that are read")
    locus, counts, _ = parse_locus(path, content.decode("utf-8-sig"))
    if options != ReadOptions():
        raise FileError(path, "a locus file has its own lengths; leave out the options for reading")
    return Sample(locus.classes(counts), locus=locus)


def _salmon_sample(path: Path, stream: BufferedReader, options: ReadOptions, pool: Pool) -> Sample:
    names, structure, counts, weighted = read_class_file(path, stream, pool)
    aux_info = path.absolute().parent
    in_folder = aux_info.name == "aux_info"
    lengths = options.lengths or (
        first_existing(aux_info.parent, "quant.sf") if in_folder else None
    )
    targets = read_lengths(lengths, names) if lengths else Targets(len(names), names)
    if weighted and not options.length_correction:
        raise FileError(path, "its weights already hold the lengths; drop --no-length-correction")
    if not options.length_correction:
        targets = Targets(len(names), names, targets.lengths, np.ones(len(names)))
    elif not weighted and counts.any():
        if targets.lengths is None:
            message = "its classes have no weights, so they need lengths; give --lengths FILE"
            raise FileError(path, f"{message}, or --no-length-correction")
        structure = length_weighted(structure, targets)
    classes = ReadClasses.from_parts(structure, counts, targets)

    meta_path = first_existing(aux_info, "meta_info.json") if in_folder else None
    meta = read_json(meta_path) if meta_path else {}
    facts = {k: v for k, v in meta.items() if re.fullmatch(r"index_.*hash\d*|library_types", k)}
    processed = meta.get("num_processed")
    unmapped = processed - round(classes.total) if isinstance(processed, int) else 0
    return Sample(classes, {"not in the input's classes": unmapped} if unmapped > 0 else {}, facts)
