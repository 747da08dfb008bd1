"""Gathers tables of sequence counts, of any shape, into one `CountTable`."""

from collections import Counter
from collections.abc import Iterable
from io import BufferedReader
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from readurn.io.count_columns import FILE, ColumnChoice, Roles, find_roles
from readurn.io.frames import ROW, Sheet, polars_errors, read_sheet, sheet_from_frame
from readurn.io.source import FileError, PathLike, open_bytes, sample_name
from readurn.io.table import GROUPED_THOUSANDS, plain
from readurn.model.checks import MAX_READS
from readurn.model.count_table import CountTable
from readurn.runtime.threads import Pool

_SEQUENCE, _COUNT = "sequence", "count"
_TOTALS = ["Total", "TOTAL", "total", "Grand Total", "Grand total", "Sum"]


class Gatherer:
    """Holds each row as small codes, so that a large table's text is never all in memory."""

    def __init__(self, choice: ColumnChoice) -> None:
        self._choice = choice
        self._paths: list[str] = []
        self._key_names: list[str] = []
        self._codes: dict[str, pl.Categorical] = {}
        self._pieces: list[pl.DataFrame] = []
        self._files_by_name: dict[str, PathLike] = {}
        self.readings: list[str] = []  # How each table was understood, for the user to see.

    def add_file(self, path: PathLike) -> None:
        with open_bytes(path) as stream, polars_errors(path):
            head = stream.peek(1)[:1]
            if head in (b">", b"@") or (not head and _named_as_reads(path)):
                self._add_reads(path, stream)
            else:
                self._add_sheet(read_sheet(path, stream))

    def add_frame(self, frame: Any) -> None:
        with polars_errors("the frame"):
            self._add_sheet(sheet_from_frame("the frame", frame))

    def table(self, threads: int | None) -> CountTable:
        """Repeated rows add up. Samples and sequences are sorted, so the rows' order is lost."""
        from scipy.sparse import coo_array

        rows = pl.concat(self._pieces)
        self._pieces.clear()
        key_columns = [str(place) for place in range(len(self._key_names))]
        with Pool(threads) as pool:
            ranked = pool.map(_ranks, [rows[column] for column in (*key_columns, _SEQUENCE)])
        for _, labels in ranked * (self._choice.case is None):
            self._refuse_mixed_case(labels)
        sequence, names = ranked.pop()
        sample, keys = ranked[0][0], pl.DataFrame([ranked[0][1]])
        for rank, labels in ranked[1:]:
            pairs = pl.Series(sample.astype(np.int64) * len(labels) + rank)
            sample, distinct = pairs.rank("dense").to_numpy() - 1, pairs.unique().sort()
            keys = keys[distinct // len(labels)].with_columns(labels.gather(distinct % len(labels)))
        keys.columns = self._key_names
        counts = rows[_COUNT].to_numpy()
        del rows, ranked
        matrix = coo_array((counts, (sample, sequence)), shape=(len(keys), len(names))).tocsr()
        arrays = matrix.indptr, matrix.indices, matrix.data
        start, sequences, counts = (array.astype(np.int64, copy=False) for array in arrays)
        return CountTable(start, sequences, counts, keys, names)

    def _refuse_mixed_case(self, labels: pl.Series) -> None:
        if labels.str.contains("[a-z]").any():
            capitals = labels.str.to_uppercase()
            if len(clashes := capitals.filter(capitals.is_duplicated())):
                first, second, *_ = labels.filter(capitals == clashes[0])
                raise FileError(
                    ", ".join(self._paths[:3]),
                    f"{first!r} and {second!r} differ only in letter case; "
                    "say --case fold if they are the same, or --case keep",
                )

    def _add(self, path: PathLike, key_names: list[str], pieces: Iterable[pl.DataFrame]) -> None:
        """Each piece has the keys as text in "0", "1" and so on, the sequence and the count."""
        self._paths.append(str(path))
        self._key_names = self._key_names or key_names
        known, own = list(map(plain, self._key_names)), list(map(plain, key_names))
        if sorted(own) != sorted(known):
            message = f"its samples go by {', '.join(key_names)}, not {', '.join(self._key_names)}"
            raise FileError(path, f"{message} as before; pick from it separately")
        columns = {str(known.index(name)): str(place) for place, name in enumerate(own)}
        columns = {**dict(sorted(columns.items())), _SEQUENCE: _SEQUENCE}
        for name in columns:
            self._codes.setdefault(name, pl.Categorical(pl.Categories.random()))
        text = {new: pl.col(old) for new, old in columns.items()}
        if self._choice.case == "fold":
            text = {new: column.str.to_uppercase() for new, column in text.items()}
        coded = [column.cast(self._codes[new]).alias(new) for new, column in text.items()]
        before = len(self._pieces)
        self._pieces += [piece.select(*coded, _COUNT) for piece in pieces if len(piece)]
        if len(self._pieces) == before:
            raise FileError(path, "it has no rows under its header; give a table with counts")
        if sum(piece[_COUNT].cast(pl.Float64).sum() for piece in self._pieces[before:]) > MAX_READS:
            raise FileError(path, f"its counts add up to more than the limit of {MAX_READS:.3g}")

    def _add_sheet(self, sheet: Sheet) -> None:
        first = next(sheet.pieces)
        roles = find_roles(sheet, first, self._choice)
        names = ["file" if i == FILE else sheet.header[i] or "sample" for i in roles.sample]
        name = self._name_of(sheet.path) if FILE in roles.sample else ""
        pieces = (_long(sheet, roles, piece, name) for piece in chain([first], sheet.pieces))
        self._add(sheet.path, names or ["sample"], pieces)
        sequence = "each heading" if roles.sequence is None else sheet.header[roles.sequence]
        count = " x ".join(sheet.header[i] for i in roles.counts) or "one a row"
        count = count if names and roles.sequence is not None else "each cell"
        reading = (
            f"sample: {', '.join(names) or 'each heading'}; sequence: {sequence}; count: {count}"
        )
        self.readings += [reading] * (reading not in self.readings)

    def _add_reads(self, path: PathLike, stream: BufferedReader) -> None:
        import dnaio

        counts: Counter[str] = Counter()
        try:
            is_fasta = stream.peek(1)[:1] == b">"
            for read in dnaio.FastaReader(stream) if is_fasta else dnaio.FastqReader(stream):
                # Dereplicated FASTA has each sequence's count in its name.
                size = read.name.partition(";size=")[2].partition(";")[0].partition(" ")[0]
                counts[read.sequence.upper()] += int(size) if size.isdecimal() else 1
        except dnaio.FileFormatError as error:
            raise FileError(path, f"{' '.join(str(error).split())}; write it again") from None
        counts = counts or Counter({"": 0})
        piece = {"0": self._name_of(path), _SEQUENCE: list(counts), _COUNT: list(counts.values())}
        self._add(path, ["sample"], [pl.DataFrame(piece)])

    def _name_of(self, path: PathLike) -> str:
        name = sample_name(path)
        if name in self._files_by_name:
            raise FileError(
                path, f"it and {self._files_by_name[name]} are both {name!r}; rename one"
            )
        self._files_by_name[name] = path
        return name


def _named_as_reads(path: PathLike) -> bool:
    """An empty file can be told only by its name. It is a sample with no reads."""
    return bool({"fa", "fasta", "fna", "fq", "fastq"} & set(str(path).lower().split(".")[-2:]))


def _ranks(column: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each row's place among the sorted labels, and those labels."""
    distinct = column.unique()
    labels = distinct.cast(pl.String)
    order = labels.arg_sort()
    codes = distinct.to_physical().gather(order).to_numpy()
    rank = np.zeros(codes.max() + 1, np.int32)
    rank[codes] = np.arange(len(codes))
    return rank.take(column.to_physical().to_numpy()), labels.gather(order)


def _long(sheet: Sheet, roles: Roles, piece: pl.DataFrame, file_name: str) -> pl.DataFrame:
    """The piece as checked rows of keys, a sequence and a count."""
    labels = [i for i in (*roles.sample, roles.sequence) if i not in (FILE, None)]
    piece = piece.with_columns(
        pl.col(str(i)).cast(pl.String).str.strip_chars().fill_null("") for i in labels
    )
    # Rows are dropped only where the first label is empty or its own heading, so look there first.
    if piece[str(labels[0])].is_in(["", sheet.header[labels[0] or 0]]).any():
        used = {i: pl.col(str(i)).cast(pl.String).fill_null("") for i in (*labels, *roles.counts)}
        blank = pl.all_horizontal(cell.str.strip_chars() == "" for cell in used.values())
        again = pl.all_horizontal(cell == sheet.header[i or 0] for i, cell in used.items())
        piece = piece.filter(~blank & ~again)
    for i in roles.sample:
        if i != FILE:
            _refuse(sheet, piece, i, piece[str(i)] == "", "fill it in on every row")
    totals = "a total is no sample or sequence, so remove it"
    for i in labels:
        _refuse(sheet, piece, i or 0, piece[str(i)].is_in(_TOTALS), totals)
    keys = {
        str(place): pl.lit(file_name) if i == FILE else pl.col(str(i))
        for place, i in enumerate(roles.sample)
    }

    if roles.sample and roles.sequence is not None:
        sequence = pl.col(str(roles.sequence))
        if "ccsname" in map(plain, sheet.header):  # dms_tools2 writes each read's own accuracies.
            sequence = sequence.str.replace_all(r" \(accuracy = [^)]*\)", "")
        return piece.select(**keys, sequence=sequence, count=_row_counts(sheet, roles, piece))

    headings = pl.Series([sheet.header[i] for i in roles.counts], dtype=pl.String)
    if not len(headings) or headings.is_in(_TOTALS).any():
        problem = f"it has a column of totals; {totals}" if len(headings) else "it has one column"
        raise FileError(sheet.path, problem)
    cells = np.stack([_counts(sheet, piece, i).to_numpy() for i in roles.counts], axis=1)
    kept = cells > 0
    kept[:, 0] = kept[:1] = True  # So that a sample with no reads is still there.
    row, column = np.nonzero(kept)
    piece, heading = piece.select(map(str, labels))[row], headings.gather(column)
    count = pl.Series(cells[row, column])
    if roles.sample:
        return piece.select(**keys, sequence=heading, count=count)
    return piece.select(heading.alias("0"), sequence=pl.col(str(roles.sequence)), count=count)


def _row_counts(sheet: Sheet, roles: Roles, piece: pl.DataFrame) -> pl.Series:
    if len(roles.counts) < 2:
        ones = pl.repeat(1, len(piece), dtype=pl.Int64, eager=True)
        return _counts(sheet, piece, roles.counts[0]) if roles.counts else ones
    share = _numbers(piece[str(roles.counts[0])])
    _refuse(sheet, piece, roles.counts[0], ~share.is_between(0, 1), "it must be from 0 to 1")
    return (share * _counts(sheet, piece, roles.counts[1])).round().cast(pl.Int64)


def _counts(sheet: Sheet, piece: pl.DataFrame, column: int) -> pl.Series:
    values = _numbers(piece[str(column)])
    bad = ~(values.is_between(0, MAX_READS) & (values == values.floor()))
    advice = "a count is a whole number from 0 up (--count COL names another column, or none)"
    _refuse(sheet, piece, column, bad, advice)
    return values.cast(pl.Int64)


def _numbers(column: pl.Series) -> pl.Series:
    values = column.cast(pl.Float64, strict=False)
    if values.has_nulls():
        text = column.cast(pl.String).str.strip_chars()
        grouped = text.str.contains(f"^{GROUPED_THOUSANDS.pattern}$")
        text = text.str.replace_all(",", "").zip_with(grouped, text.str.replace(",", "."))
        values = text.cast(pl.Float64, strict=False)
    return values


def _refuse(sheet: Sheet, piece: pl.DataFrame, column: int, bad: pl.Series, advice: str) -> None:
    if (bad := bad.fill_null(True)).any():
        row = piece.row(bad.arg_true()[0], named=True)
        value = "missing" if row[str(column)] in (None, "") else repr(row[str(column)])
        raise FileError(sheet.path, f"row {row[ROW]}: {sheet.header[column]} is {value}; {advice}")
