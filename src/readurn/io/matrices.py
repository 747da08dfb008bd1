"""A study's matrices: dense tables for a batch, MatrixMarket for cells, and AnnData for both."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from readurn.io.destination import new_file, write_text
from readurn.io.source import first_existing
from readurn.runtime.errors import need

MEASURES = {"counts": "NumReads", "tpm": "TPM", "lengths": "EffectiveLength"}
LEVELS = "", ".genes"


def read_abundance_frame(folder: Path, level: str = "") -> Any:
    """A sample's own table, or None if it has none at that level."""
    import polars as pl

    path = first_existing(folder, f"quant{level}.sf", f"counts{level}.tsv")
    return path and read_own_table(path).with_columns(pl.exclude("Name").cast(pl.Float64))


def read_own_table(path: Path) -> Any:
    """A table that readurn wrote, as text: its names are never quoted."""
    import polars as pl

    return pl.read_csv(path.read_bytes(), separator="\t", quote_char=None, infer_schema=False)


def gather_matrices(folders: dict[str, Path], level: str) -> dict[str, Any]:
    """For each measure, a frame of Name and the samples, joined by name; null where absent."""
    import polars as pl

    names, columns = None, {measure: list[Any]() for measure in MEASURES}
    for sample, folder in folders.items():
        if (table := read_abundance_frame(folder, level)) is None:
            continue
        if names is None:
            names = table["Name"]
        elif not names.equals(table["Name"]):
            names = pl.concat([names, table["Name"]]).unique(maintain_order=True)
            table = names.to_frame().join(table, "Name", "left", maintain_order="left")
        for measure, column in MEASURES.items():
            if column in table.columns:
                columns[measure].append(table[column].alias(sample))
    if names is None:
        return {}
    return {
        measure: pl.DataFrame([names, *(c.extend_constant(None, len(names) - len(c)) for c in own)])
        for measure, own in columns.items()
        if own
    }


def write_matrices(folder: Path, matrices: dict[str, Any], level: str, anndata: bool) -> None:
    """Replaces those of an earlier run, and removes any that this one does not make."""
    for measure in MEASURES:
        path = folder / f"{measure}{level}.tsv"
        if measure not in matrices:
            path.unlink(missing_ok=True)
            continue
        with new_file(path) as staged:
            matrices[measure].write_csv(staged, separator="\t", null_value="NA")
    path = folder / f"study{level}.h5ad"
    if not (anndata and matrices):
        return path.unlink(missing_ok=True)
    names, samples = matrices["counts"]["Name"], matrices["counts"].columns[1:]
    whole = {m: frame for m, frame in matrices.items() if frame.width == len(samples) + 1}
    layers = {measure: frame.drop("Name").to_numpy().T for measure, frame in whole.items()}
    with new_file(path) as staged:
        write_anndata(staged, samples, names.to_list(), layers)


def write_anndata(
    path: Path, samples: Sequence[str], features: Sequence[str], layers: dict[str, Any]
) -> None:
    """The counts are X, and the other measures are layers."""
    others = {name: layer for name, layer in layers.items() if name != "counts"}
    data = need("anndata", "anndata").AnnData(layers["counts"], layers=others)
    data.obs_names, data.var_names = list(samples), list(features)
    data.write_h5ad(path)


def write_sparse(
    folder: Path,
    samples: Sequence[str],
    features: Sequence[str],
    layers: dict[str, Any],
    level: str,
    anndata: bool,
) -> None:
    """Rows are samples, as kallisto has them."""
    from scipy.io import mmwrite

    write_text(folder / ("genes.txt" if level else "transcripts.txt"), "\n".join(features) + "\n")
    for measure, matrix in layers.items():
        with (folder / f"{measure}{level}.mtx").open("wb") as file:
            mmwrite(file, matrix, symmetry="general")
    if anndata:
        write_anndata(folder / f"study{level}.h5ad", samples, features, layers)
