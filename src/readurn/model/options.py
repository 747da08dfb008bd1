"""How to read an input, and what to make of it."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from readurn.model.checks import one_of, whole_number
from readurn.model.choices import METHODS, READ_TYPES, STRANDS
from readurn.model.fragments import USUAL_SD, Fragments
from readurn.runtime.errors import InputError

MAX_REPLICATES = 1_000_000


@dataclass(frozen=True)
class ReadOptions:
    """Each has a flag of the same name.

    Attributes
    ----------
    lengths
        For classes: a FASTA, .fai, quant.sf or abundance.tsv. By default, the folder's own table.
    length_correction
        If false, every transcript's effective length is 1.
    fragment_length
        A mean, or a mean and a standard deviation, in place of what the input tells.
    sample
        Which row of a kallisto matrix to read.
    read_type, strand
        For alignments: short or long; and read 1's strand, unstranded, forward or reverse.
    memory, tmp_dir
        Past so many megabytes, alignments spill to a nameless file in this folder.
    """

    lengths: str | os.PathLike[str] | None = None
    length_correction: bool = True
    fragment_length: float | tuple[float, ...] | None = None
    sample: str | None = None
    read_type: str = "auto"
    strand: str = "auto"
    memory: int = 256
    tmp_dir: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        one_of(self.read_type, "read_type", READ_TYPES)
        one_of(self.strand, "strand", STRANDS)
        whole_number(self.memory, "memory")
        if self.tmp_dir and not os.path.isdir(self.tmp_dir):  # noqa: PTH112
            raise InputError(f"{self.tmp_dir} is not a folder; give --tmp-dir one that exists")
        _ = self.fragments

    @property
    def fragments(self) -> Fragments | None:
        given = self.fragment_length
        if given is None:
            return None
        numbers = tuple(given) if isinstance(given, tuple | list) else (given,)
        if len(numbers) not in (1, 2):
            raise InputError("the fragment length is a mean, or a mean and a standard deviation")
        return Fragments.normal(*(*numbers, min(USUAL_SD, 0.25 * numbers[0]))[:2])

    def refuse_unused(self, kind: str, *names: str) -> None:
        """An option that this kind of input has no use for is a mistake, not a thing to ignore."""
        for name in names:
            if getattr(self, name) != getattr(type(self), name):
                flag = "no-" * (name == "length_correction") + name.replace("_", "-")
                raise InputError(f"--{flag} does not apply to {kind}; leave it out")


@dataclass(frozen=True)
class QuantOptions(ReadOptions):
    """`ReadOptions`, and what to work out and write. Each has a flag of the same name.

    Attributes
    ----------
    genes
        A GTF, a GFF3, or a table of transcripts and genes.
    save_classes
        Write the classes in salmon's format, so that the output folder is an input too.
    save_reads
        For alignments, write each read's responsibilities.
    bootstraps, gibbs, seed
        How many replicates to write, of one kind or the other.
    intervals
        Write the tables of intervals, groups and dominant isoforms. By default, only with `gibbs`.
    """

    method: str = "ml"
    genes: str | os.PathLike[str] | None = None
    save_classes: bool = False
    save_reads: bool = False
    bootstraps: int = 0
    gibbs: int = 0
    intervals: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of(self.method, "method", METHODS)
        whole_number(self.seed, "seed")
        replicates = [
            whole_number(getattr(self, k), k, 0, MAX_REPLICATES) for k in ("bootstraps", "gibbs")
        ]
        if all(replicates):
            raise InputError("a folder holds one kind of replicates; drop --bootstraps or --gibbs")

    @property
    def wants_intervals(self) -> bool:
        return bool(self.gibbs) if self.intervals is None else self.intervals

    @property
    def files(self) -> list[str | os.PathLike[str]]:
        return [path for path in (self.lengths, self.genes) if path]

    def record(self) -> dict[str, Any]:
        """The options that can change the output, as JSON takes them."""
        kept = {k: v for k, v in asdict(self).items() if k not in ("memory", "tmp_dir")}
        return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in kept.items()}
