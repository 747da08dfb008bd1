"""Tables with a row a transcript: salmon's quant.sf and its kin from other tools."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from readurn.io.source import FileError, PathLike, blaming
from readurn.io.table import Table, number_or_nan, write_table
from readurn.model.checks import Vector
from readurn.model.targets import Targets
from readurn.model.units import nu_to_tpm

_NAME = "name", "targetid", "transcriptid", "tname", "transcriptname", "transcript", "isoform", "id"
_LENGTH = "length", "len", "transcriptlength"
_EFFECTIVE_LENGTH = "effectivelength", "efflength"
_READS = "numreads", "estcounts", "expectedcount", "estcount", "reads", "counts", "count", "nu"
_MOLECULES = "tpm", "tau"


def read_lengths(path: PathLike, names: Sequence[str]) -> Targets:
    """The named transcripts with their lengths, from a table with a header, or name and length."""
    table = Table.read(path)
    name, length, effective = (
        table.find(*_NAME),
        table.find(*_LENGTH),
        table.find(*_EFFECTIVE_LENGTH),
    )
    if length is not None:
        table = table.body()
    elif table.width > 1 and not np.isnan(number_or_nan(table.header[1].replace(",", ""))):
        name, length = 0, 1
    else:
        raise FileError(path, "there is no Length column; give a quant.sf, or names and lengths")
    row_of = table.by_name(name or 0)
    try:
        rows = np.array([row_of[name] for name in names], np.intp)
    except KeyError as error:
        message = f"it has no length for {error.args[0]!r}; give this sample's own transcripts"
        raise FileError(path, message) from None
    lengths = table.numbers(length, "the length", whole=True)[rows]
    if (bad := np.flatnonzero((lengths < 1) | (lengths % 1 > 0))).size:
        message = f"the length is {lengths[bad[0]]:g}; it must be a whole number from 1 up"
        raise FileError(path, message, table.lines[rows[bad[0]]])
    if effective is None:
        return Targets(len(names), names, lengths)
    effective_lengths = table.numbers(effective, "the effective length")[rows]
    # RSEM writes 0 where no fragment fits; salmon and kallisto use the length there.
    return Targets(
        len(names), names, lengths, np.where(effective_lengths, effective_lengths, lengths)
    )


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
    for name, row in table.by_name(header.find(*_NAME) or 0).items():
        if name in index_of:
            shares[index_of[name]] = values[row]
        elif values[row]:
            message = f"{name!r} is not among the sample's transcripts; score this sample's table"
            raise FileError(path, message, table.lines[row])
    with blaming(path):
        return targets.read_shares(*((None, shares) if reads is None else (shares, None)))


def write_abundances(folder: Path, targets: Targets, reads: Vector) -> None:
    """quant.sf; or counts.tsv, where the lengths are not known.

    Twelve digits keep the certificate that three decimals would lose.
    """
    name, counts = {"Name": ("%s", targets.names)}, {"NumReads": ("%.12g", reads)}
    if targets.lengths is None:
        return write_table(folder / "counts.tsv", {**name, **counts})
    effective_lengths = targets.lengths_for_tau()
    lengths = {
        "Length": ("%d", targets.lengths.astype(np.int64)),
        "EffectiveLength": ("%.10g", effective_lengths),
        "TPM": ("%.10g", nu_to_tpm(reads, effective_lengths)),
    }
    write_table(folder / "quant.sf", {**name, **lengths, **counts})
