"""Finds which columns of a table hold the sample, the sequence and the count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple, NoReturn

import polars as pl

from readurn.io.frames import Sheet, as_numbers
from readurn.io.source import FileError
from readurn.io.table import are_row_numbers, plain
from readurn.model.checks import one_of
from readurn.runtime.errors import InputError

FILE = -1  # In place of a column: the name of the file.
WIDE_FORMS = "samples-in-rows", "samples-in-columns"

_LABEL = "(id|name|number|num|no|nr|position|barcode)?"
_SAMPLE = re.compile(
    rf"(sample|plate|indexplate|well|library|barcode|bc|cell|cellbc|intbc){_LABEL}"
)
# These may tell samples apart, or only describe them.
_LIKE_A_SAMPLE = re.compile(
    r".*(sample|(?<!tem)plate|well|row|col|column|tube|lib|library|pool|batch|experiment|rep"
    rf"|replicate|condition|treatment|time|timepoint|day|clone|colony|donor|patient){_LABEL}"
)
_SAME_SAMPLE = re.compile(rf"(.*(lane|run|flowcell|file|strand|direction){_LABEL})?|unnamed\d+")
_SEQUENCE = re.compile(
    r"(sequence|seq|variant|allele|guide|s?grna|mutation|genotype|haplotype|substitution|otu|asv)"
    r"(s|id|name)?"
)
_COUNT = re.compile(r"n|(n|num)?(count|read|umi|readcount|umicount)s?|abundance")
_LIKE_A_COUNT = re.compile(r"count|read|umi|freq|frac|share|percent|prop|abund|depth|support")
_ANY_LABEL = re.compile(f"{_LABEL}|unnamed0|index")
_TAXONOMY = re.compile("taxonomy")
_EVSEQ = "indexplate", "well", "variantcombo", "alignmentfrequency", "wellseqdepth"


@dataclass(frozen=True)
class ColumnChoice:
    """The columns that the user named; the rest are found.

    Attributes
    ----------
    sample
        One column or several. "file" stands for the file's name.
    count
        "none" if each row is one read.
    wide
        Which way round a table is that has a count in every cell.
    case
        For labels that differ only in letter case: "fold" them to capitals, or "keep" them apart.
    """

    sample: str | Sequence[str] | None = None
    sequence: str | None = None
    count: str | None = None
    wide: Literal["samples-in-rows", "samples-in-columns"] | None = None
    case: Literal["fold", "keep"] | None = None

    def __post_init__(self) -> None:
        one_of(self.case, "case", (None, "fold", "keep"))
        one_of(self.wide, "wide", (None, *WIDE_FORMS))
        if self.wide and self.count:
            raise InputError("a wide table has no count column; drop --count or --wide")


class Roles(NamedTuple):
    """Columns by number. With no `sample` or no `sequence`, the headings of `counts` are those.

    A row's count is the product of `counts` in a long table: none for a row a read. The
    `doubtful` columns are not used, which is right only if none varies within a sample.
    """

    sample: list[int]
    sequence: int | None
    counts: list[int]
    doubtful: Sequence[int] = ()


def find_roles(sheet: Sheet, first: pl.DataFrame, choice: ColumnChoice) -> Roles:
    """`first` is the sheet's first piece."""
    columns = _Columns(sheet, first)
    keys = choice.sample or []
    keys = ([keys] if keys in sheet.header else keys.split(",")) if isinstance(keys, str) else keys
    sample = [columns.named(name, "--sample") for name in keys]
    sequence = columns.named(choice.sequence, "--sequence") if choice.sequence else None
    counts = [columns.named(choice.count, "--count")] if choice.count not in (None, "none") else []

    if choice.wide == "samples-in-rows":
        return _samples_in_rows(columns, sample)
    if choice.wide or sheet.header[columns.filled[0]] == "#OTU ID":
        return _samples_in_columns(columns, sequence)
    if set(_EVSEQ) <= set(columns.names) and not choice.count:
        plate, well, combo, share, depth = map(columns.names.index, _EVSEQ)
        sequence = combo if sequence is None else sequence
        return Roles(sample or [plate, well], sequence, [share, depth])

    if sequence is None and (sequence := columns.only(_SEQUENCE, "sequence")) is None:
        columns.fail(
            "no column looks like the sequence; name it with --sequence COL, or use --wide"
        )
    if not (sample := sample or columns.take(columns.like(_SAMPLE))):
        columns.fail(
            "no column looks like the sample; name it with --sample COL[,COL], or --sample file"
        )
    roles = Roles(sample, sequence, _counts(columns) if choice.count is None else counts)
    return roles if choice.sample else roles._replace(doubtful=_doubtful(columns, roles, choice))


class _Columns:
    """A sheet's columns, by number. Those that have no role yet are `free`."""

    def __init__(self, sheet: Sheet, first: pl.DataFrame) -> None:
        self.sheet, self.first, self.names = sheet, first, list(map(plain, sheet.header))
        self.filled = [i for i, name in enumerate(sheet.header) if name or first[str(i)].count()]
        self.free = self.filled
        if not self.filled:
            raise FileError(sheet.path, "it is empty; give a table")

    def fail(self, problem: str) -> NoReturn:
        listed = ", ".join(name for name in self.sheet.header[:30] if name)
        raise FileError(self.sheet.path, f"{problem}. The columns are: {listed}")

    def take(self, columns: list[int]) -> list[int]:
        self.free = [i for i in self.free if i not in columns]
        return columns

    def named(self, name: str, flag: str) -> int:
        matches = [i for i in self.filled if self.sheet.header[i] == name.strip()]
        matches = matches or [i for i in self.filled if self.names[i] == plain(name)]
        if not matches and flag == "--sample" and name == "file":
            return FILE
        if len(matches) != 1:
            self.fail(f"{len(matches) or 'no'} columns are called {name!r}; mend {flag}")
        if matches[0] not in self.free:
            self.fail("one column is named twice; give each its own role")
        return self.take(matches)[0]

    def like(self, pattern: re.Pattern[str]) -> list[int]:
        return [i for i in self.free if pattern.fullmatch(self.names[i])]

    def only(self, pattern: re.Pattern[str], what: str) -> int | None:
        if len(found := self.take(self.like(pattern))) > 1:
            rivals = " or ".join(self.sheet.header[i] for i in found)
            self.fail(f"the {what} could be {rivals}; choose with --{what} COL")
        return found[0] if found else None

    def text(self, column: int) -> pl.Series:
        """Some of the cells that are filled."""
        cells = self.first[str(column)].head(10_000).drop_nulls()
        return pl.Series([""]) if cells.dtype.is_nested() else cells.cast(pl.String)

    def is_words(self, column: int) -> bool:
        """No cell is a number, nor are all one mark of a missing count."""
        text = self.text(column)
        return text.n_unique() > 1 and not as_numbers(text).count()

    def may_count(self, column: int) -> bool:
        """Mostly numbers, unless they are only probabilities under a name that is no count's."""
        text = self.text(column)
        numbers = as_numbers(text.str.strip_chars_end("% ")).drop_nulls()
        if 2 * len(numbers) <= len(text):
            return False
        probabilities = numbers.is_between(0, 1).all() and (numbers % 1 > 0).any()
        return not probabilities or bool(_LIKE_A_COUNT.search(self.names[column]))

    def first_as(self, what: str, label: re.Pattern[str]) -> int:
        """A wide table's labels, unless it seems to have been saved without them."""
        first = self.free[0]
        is_label = label.fullmatch(self.names[first]) or _ANY_LABEL.fullmatch(self.names[first])
        if not is_label and self.may_count(first):
            heading = self.sheet.header[first]
            self.fail(f"{heading!r} may hold counts; add a column of names, or say --{what} COL")
        return self.take([first])[0]

    def drop_row_numbers(self, label: re.Pattern[str]) -> None:
        """In a wide table they would pass for counts, or for the labels that follow them."""
        if len(self.filled) < 3 or not re.fullmatch("|unnamed0|index", self.names[self.filled[0]]):
            return
        first, second, *_ = self.filled
        labelled = (
            second not in self.free or second in self.like(label) or not self.may_count(second)
        )
        if labelled and are_row_numbers(self.text(first).to_list()):
            self.take([first])


def _samples_in_rows(columns: _Columns, sample: list[int]) -> Roles:
    columns.drop_row_numbers(_LIKE_A_SAMPLE)
    if not sample:
        # Only at the left: further on, REP or DAY is three amino acids.
        labels = {*columns.like(_SAMPLE), *columns.like(_LIKE_A_SAMPLE)}
        leading = takewhile(lambda i: i in labels or columns.is_words(i), columns.free)
        sample = columns.take(sorted({*leading, *columns.like(_SAMPLE)}))
        sample = sample or [columns.first_as("sample", _SAMPLE)]
    if sample == [FILE]:
        columns.fail("each row is a sample, so --sample must name a column too")
    return Roles(sample, None, columns.free)


def _samples_in_columns(columns: _Columns, sequence: int | None) -> Roles:
    columns.drop_row_numbers(_SEQUENCE)
    sequence = columns.first_as("sequence", _SEQUENCE) if sequence is None else sequence
    columns.take([*takewhile(columns.is_words, columns.free), *columns.like(_TAXONOMY)])
    return Roles([], sequence, columns.free)


def _counts(columns: _Columns) -> list[int]:
    if (count := columns.only(_COUNT, "count")) is not None:
        return [count]
    for i in filter(columns.may_count, columns.free):
        problem = f"{columns.sheet.header[i]!r} may hold counts; say --count COL"
        columns.fail(f"{problem}, or --count none if each row is one read")
    return []


def _doubtful(columns: _Columns, roles: Roles, choice: ColumnChoice) -> list[int]:
    """Those named like a part of the sample's key, and any that is why counted rows repeat."""
    columns.take(columns.like(_SAME_SAMPLE))
    columns.take([i for i in columns.free if _LIKE_A_COUNT.search(columns.names[i])])
    doubtful = columns.take(columns.like(_LIKE_A_SAMPLE))
    if roles.counts and columns.free and not choice.sequence:
        pair = [str(i) for i in (*roles.sample, roles.sequence)]
        repeats = columns.first.filter(pl.struct(pair).hash().is_duplicated())
        pairs = repeats.n_unique(pair)
        doubtful += [i for i in columns.free if repeats.n_unique([*pair, str(i)]) > pairs][:1]
    return doubtful
