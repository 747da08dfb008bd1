"""One sample, from its file to its folder."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from readurn.infer.estimation import estimate
from readurn.infer.sampling.intervals import Uncertainty
from readurn.io.abundance_table import write_gene_tables
from readurn.io.destination import new_folder
from readurn.io.gene_map import read_genes
from readurn.io.quant_folder import write_locus_table, write_quant_folder
from readurn.io.read_table import write_read_shares
from readurn.io.salmon_classes import CLASS_FILE, write_class_file
from readurn.io.source import FileError, PathLike, require_file
from readurn.model.estimate import Estimate
from readurn.model.genes import Genes
from readurn.model.options import QuantOptions
from readurn.model.sample import Sample
from readurn.workflows.loading import load_sample
from readurn.workflows.sampling import write_bootstraps, write_posterior


class Quantified(NamedTuple):
    sample: Sample
    estimate: Estimate
    genes: Genes | None
    uncertainty: Uncertainty | None
    meta_info: dict[str, Any]


def quantify(
    path: PathLike,
    output: PathLike,
    *,
    threads: int | None = None,
    progress: Callable[[str], object] = lambda _: None,
    **options: Any,
) -> Quantified:
    """What `readurn quant` does. The options are those of `QuantOptions`."""
    return quantify_into(output, path, QuantOptions(**options), threads, {}, progress)


def quantify_into(
    output: PathLike,
    path: PathLike,
    asked: QuantOptions,
    threads: int | None,
    notes: dict[str, str],
    progress: Callable[[str], object] = lambda _: None,
) -> Quantified:
    """`notes` go into cmd_info.json."""
    with new_folder(output, [path, *asked.files]) as folder:
        for file in asked.files:
            require_file(file)
        progress(f"Reading {path}")
        sample = load_sample(path, asked, threads, asked.save_reads)
        if asked.save_reads and not sample.read_shares:
            raise FileError(path, "it holds classes, not single reads; drop --save-reads")
        classes = sample.classes
        genes = read_genes(asked.genes, classes.names) if asked.genes else None
        result = estimate(
            classes,
            asked.method,
            threads,
            progress=lambda at: progress(f"Step {at.step}: log-likelihood {at.log_likelihood:.3f}"),
        )
        facts: dict[str, Any] = {}
        tables = None
        if asked.gibbs or asked.wants_intervals:
            facts, tables = write_posterior(
                folder, classes, result, genes, asked, threads, progress
            )
        if asked.bootstraps:
            facts |= write_bootstraps(folder, classes, result, asked, threads, progress)
        meta = write_quant_folder(
            folder, sample, result, facts, {"input": os.fspath(path), **asked.record(), **notes}
        )
        if sample.locus:
            tau = {asked.method: result.tau, "rescue": estimate(classes, "rescue").tau}
            write_locus_table(folder, sample.locus, {**tau, "truth": sample.true_tau})
        if genes:
            write_gene_tables(folder, genes, classes.targets, result.reads)
        if asked.save_classes:
            write_class_file(folder / CLASS_FILE, classes)
        if sample.read_shares:
            write_read_shares(folder / "reads.tsv.gz", sample.read_shares(result.nu), classes.names)
    return Quantified(sample, result, genes, tables, meta)
