"""Transcripts' genes, from a GTF, a GFF3 or a table."""

import re
from collections.abc import Iterator, Sequence
from io import BufferedReader

from readurn.io.names import match_names
from readurn.io.source import FileError, PathLike, open_bytes, remember_last, whole_lines
from readurn.io.table import Table, plain
from readurn.model.genes import Genes

_FEATURE_LINE = re.compile(
    rb"^[^\t\n]+\t[^\t\n]*\t[^\t\n]+\t\d+\t\d+\t[^\t\n]*\t[-+.?]\t[012.]\t", re.M
)
_PARTS_OF_TRANSCRIPTS = "(?i)^(exon|cds|.*utr|.*_codon|intron|selenocysteine.*)$"


@remember_last
def read_genes(path: PathLike, transcripts: tuple[str, ...]) -> Genes:
    """A transcript that the file lacks becomes a gene of its own."""
    with open_bytes(path) as stream:
        head = stream.peek(1)
        if head.startswith(b"##gff") or _FEATURE_LINE.search(head):
            pairs = list(_annotated_pairs(stream))
        else:
            pairs = _tabled_pairs(Table.read(path, stream.read().decode("utf-8-sig")), transcripts)
    genes_of: dict[str, tuple[str, ...]] = {}
    for transcript, gene in pairs:
        if gene and gene not in (known := genes_of.get(transcript, ())):
            genes_of[transcript] = (*known, gene)
    found = match_names(transcripts, genes_of)
    if not any(found):
        theirs = f"it has {pairs[-1][0]!r}" if pairs else "it has no transcripts"
        message = f"no name matches ({theirs}; the sample, {transcripts[0]!r})"
        raise FileError(path, f"{message}; give the annotation that the transcripts came from")
    for name, genes in zip(transcripts, found):
        if genes and len(genes) > 1:
            raise FileError(path, f"{name!r} is in both {genes[0]!r} and {genes[1]!r}; keep one")
    labels = [genes[0] if genes else name for name, genes in zip(transcripts, found)]
    return Genes.from_labels(labels, (name for name, genes in zip(transcripts, found) if not genes))


def _tabled_pairs(table: Table, transcripts: Sequence[str]) -> list[tuple[str, str]]:
    """The columns come in either order: the transcripts' is the one that holds their names."""
    if table.width < 2:
        raise FileError(table.path, "it has one column; give transcripts and genes, or a GTF")
    columns = [
        [(cell or "").strip() for cell in table.cells[i :: table.width]] for i in range(table.width)
    ]
    some = transcripts[:: 1 + len(transcripts) // 5000]
    matches = [sum(filter(None, match_names(some, dict.fromkeys(own, 1)))) for own in columns]
    header = list(enumerate(map(plain, table.header)))
    headed = [i for i, name in header if name in ("gene", "geneid", "genestableid")]
    headed += [i for i, name in header if name.startswith("gene") and "version" not in name]
    transcript = max(range(table.width), key=lambda i: (matches[i], i not in headed))
    gene = next(i for i in (*headed, 0, 1) if i != transcript)
    return list(zip(columns[transcript], ("" if name == "NA" else name for name in columns[gene])))


def _annotated_pairs(stream: BufferedReader) -> Iterator[tuple[str, str]]:
    import polars as pl

    def attribute(pattern: str) -> pl.Expr:
        return pl.col("attributes").str.extract(pattern)

    def gtf(key: str) -> pl.Expr:
        return attribute(rf'(?:^|;)\s*{key} +"?([^";]+)')

    def gff(key: str) -> pl.Expr:
        return attribute(rf"(?:^|;)\s*{key}=(?:(?:transcript|gene):|(?:rna|gene)-)?([^;,]+)")

    names = ["0", "1", "feature", "3", "4", "5", "6", "7", "attributes"]
    for chunk in whole_lines(stream, 1 << 24):
        chunk.isascii() or chunk.decode()  # Fails as every other text file does.
        rows = pl.read_csv(
            "\t".join(names).encode() + b"\n" + chunk,
            columns=["feature", "attributes"],
            separator="\t",
            quote_char=None,
            comment_prefix="#",
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        yield from (
            rows.select(gtf("transcript_id").alias("t"), gtf("gene_id"))
            .drop_nulls()
            .unique(maintain_order=True)
            .rows()
        )
        rows = rows.filter(~pl.col("feature").str.contains(_PARTS_OF_TRANSCRIPTS))
        gene = pl.coalesce(gff("gene_id"), gff("Parent"), gff("geneID"))
        for key in "ID", "transcript_id":
            yield from rows.select(gff(key).alias("t"), gene.alias("gene")).drop_nulls().rows()
