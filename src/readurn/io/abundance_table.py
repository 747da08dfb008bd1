"""Tables with a row a transcript: salmon's quant.sf and its kin from other tools."""

from pathlib import Path

import numpy as np

from readurn.io.source import FileError, PathLike, blaming
from readurn.io.table import Table, write_table
from readurn.model.checks import Vector
from readurn.model.genes import Genes
from readurn.model.targets import Targets
from readurn.model.units import nu_to_tpm

NAME_COLUMNS = (
    "name",
    "targetid",
    "transcriptid",
    "tname",
    "transcriptname",
    "txname",
    "transcript",
    "isoform",
    "id",
)
_READS = "numreads", "estcounts", "expectedcount", "estcount", "reads", "counts", "count", "nu"
_MOLECULES = "tpm", "tau"


def read_abundances(path: PathLike, targets: Targets) -> Vector:
    """nu from any tool's table: its reads, or else its TPM. A transcript left out is at 0."""
    header = Table.read(path)
    reads, molecules, table = header.find(*_READS), header.find(*_MOLECULES), header.body()
    column = molecules if reads is None else reads
    if column is None:
        found = ", ".join(header.header)
        raise FileError(path, f"no column holds reads or TPM (it has {found}); name one NumReads")
    values, shares = table.numbers(column, "the abundance"), np.zeros(len(targets))
    index_of = {name: index for index, name in enumerate(targets.names)}
    for name, row in table.by_name(header.find(*NAME_COLUMNS) or 0).items():
        if name in index_of:
            shares[index_of[name]] = values[row]
        elif values[row]:
            message = f"{name!r} is not among the sample's transcripts; score this sample's table"
            raise FileError(path, message, table.lines[row])
    with blaming(path):
        return targets.read_shares(*((None, shares) if reads is None else (shares, None)))


def write_abundances(folder: Path, targets: Targets, reads: Vector, level: str = "") -> None:
    """quant.sf; or counts.tsv, where the lengths are not known. `level` is "" or ".genes".

    Twelve digits keep the certificate that three decimals would lose.
    """
    name, counts = {"Name": ("%s", targets.names)}, {"NumReads": ("%.12g", reads)}
    if targets.lengths is None:
        return write_table(folder / f"counts{level}.tsv", {**name, **counts})
    effective_lengths = targets.lengths_for_tau()
    lengths = {
        "Length": ("%.10g", targets.lengths) if level else ("%d", targets.lengths.astype(np.int64)),
        "EffectiveLength": ("%.10g", effective_lengths),
        "TPM": ("%.10g", nu_to_tpm(reads, effective_lengths)),
    }
    write_table(folder / f"quant{level}.sf", {**name, **lengths, **counts})


def write_gene_tables(folder: Path, genes: Genes, targets: Targets, reads: Vector) -> None:
    """The genes' abundances, and each isoform's share: of the molecules, if lengths are known."""
    write_abundances(folder, genes.targets(targets, reads), genes.sum(reads), ".genes")
    columns = {
        "Name": ("%s", targets.names),
        "Gene": ("%s", [genes.names[gene] for gene in genes.of.tolist()]),
        "ShareOfGene": ("%.6g", genes.shares(reads * targets.molecules_per_read)),
    }
    write_table(folder / "isoforms.tsv", columns)
    if genes.unmatched:
        write_table(folder / "aux_info/without_gene.tsv", {"Name": ("%s", genes.unmatched)})
