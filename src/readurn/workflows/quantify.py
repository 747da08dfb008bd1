"""One sample, from its file to its folder."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from readurn.infer.estimation import METHODS, estimate
from readurn.io.abundance_table import write_gene_tables
from readurn.io.destination import new_folder
from readurn.io.gene_map import read_genes
from readurn.io.quant_folder import write_quant_folder
from readurn.io.read_table import write_read_shares
from readurn.io.salmon_classes import CLASS_FILE, write_class_file
from readurn.io.source import FileError, PathLike, require_file
from readurn.model.checks import one_of
from readurn.model.estimate import Estimate, Step
from readurn.model.genes import Genes
from readurn.model.options import ReadOptions
from readurn.model.sample import Sample
from readurn.workflows.loading import load_sample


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
    """

    method: str = "ml"
    genes: PathLike | None = None
    save_classes: bool = False
    save_reads: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of(self.method, "method", METHODS)

    @property
    def files(self) -> list[PathLike]:
        return [path for path in (self.lengths, self.genes) if path]

    def record(self) -> dict[str, Any]:
        """The options that can change the output, as JSON takes them."""
        kept = {k: v for k, v in asdict(self).items() if k not in ("memory", "tmp_dir")}
        return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in kept.items()}


class Quantified(NamedTuple):
    sample: Sample
    estimate: Estimate
    genes: Genes | None


def quantify(
    path: PathLike,
    output: PathLike,
    *,
    threads: int | None = None,
    progress: Callable[[Step], object] | None = None,
    **options: Any,
) -> Quantified:
    """What `readurn quant` does. The options are those of `QuantOptions`."""
    asked = QuantOptions(**options)
    with new_folder(output, [path, *asked.files]) as folder:
        for file in asked.files:
            require_file(file)
        sample = load_sample(path, asked, threads, asked.save_reads)
        if asked.save_reads and not sample.read_shares:
            raise FileError(path, "it holds classes, not single reads; drop --save-reads")
        classes = sample.classes
        genes = read_genes(asked.genes, classes.names) if asked.genes else None
        result = estimate(classes, asked.method, threads, progress=progress)
        write_quant_folder(folder, sample, result, {"input": os.fspath(path), **asked.record()})
        if genes:
            write_gene_tables(folder, genes, classes.targets, result.reads)
        if asked.save_classes:
            write_class_file(folder / CLASS_FILE, classes)
        if sample.read_shares:
            write_read_shares(folder / "reads.tsv.gz", sample.read_shares(result.nu), classes.names)
    return Quantified(sample, result, genes)
