"""Finds which columns of a table hold the sample, the sequence and the count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn

import polars as pl

from readurn.io.frames import Sheet
from readurn.io.source import FileError
from readurn.io.table import plain
from readurn.model.checks import one_of
from readurn.runtime.errors import InputError

FILE = -1  # In place of a column: the name of the file.
WIDE_FORMS = "samples-in-rows", "samples-in-columns"

_SAMPLE = re.compile(
    r"(sample|plate|indexplate|well|library|barcode|bc|cell|cellbc|cellbarcode|intbc)(id|name)?"
)
_SEQUENCE = re.compile(
    r"(sequence|seq|variant|allele|guide|s?grna|mutation|genotype|haplotype|substitution|otu|asv)"
    r"(s|id|name)?"
)
_COUNT = re.compile(r"n|(n|num)?(count|read|umi|readcount|umicount)s?|abundance")
_LIKE_A_COUNT = re.compile(r"count|read|umi|freq|frac|share|percent|prop|abund|depth|support")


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

    A row's count is the product of `counts` in a long table: none for a row a read.
    """

    sample: list[int]
    sequence: int | None
    counts: list[int]


def find_roles(sheet: Sheet, first: pl.DataFrame, choice: ColumnChoice) -> Roles:
    header = list(map(plain, sheet.header))
    filled = [i for i, name in enumerate(sheet.header) if name or first[str(i)].count()]

    def fail(problem: str) -> NoReturn:
        listed = ", ".join(name for name in sheet.header[:30] if name)
        raise FileError(sheet.path, f"{problem}. The columns are: {listed}")

    def named(name: str, flag: str) -> int:
        matches = [i for i in filled if sheet.header[i] == name.strip()]
        matches = matches or [i for i in filled if header[i] == plain(name)]
        if not matches and flag == "--sample" and name == "file":
            return FILE
        if len(matches) != 1:
            fail(f"{len(matches) or 'no'} columns are called {name!r}; mend {flag}")
        return matches[0]

    def like(pattern: re.Pattern[str]) -> list[int]:
        return [i for i in filled if pattern.fullmatch(header[i]) and i not in taken]

    def at_most_one(found: list[int], what: str) -> int | None:
        if len(found) > 1:
            rivals = " or ".join(sheet.header[i] for i in found)
            fail(f"the {what} could be {rivals}; choose with --{what} COL")
        return found[0] if found else None

    keys = choice.sample or []
    keys = ([keys] if keys in sheet.header else keys.split(",")) if isinstance(keys, str) else keys
    sample = [named(name, "--sample") for name in keys]
    sequence = named(choice.sequence, "--sequence") if choice.sequence else None
    counts = [named(choice.count, "--count")] if choice.count not in (None, "none") else []
    taken = [*sample, *counts, *([] if sequence is None else [sequence])]
    if len(set(taken)) < len(taken):
        fail("one column is named twice; give each its own role")
    if not filled:
        raise FileError(sheet.path, "it is empty; give a table")

    wide = choice.wide or ("samples-in-columns" if sheet.header[filled[0]] == "#OTU ID" else None)
    if wide == "samples-in-columns":
        sequence = filled[0] if sequence is None else sequence
        return Roles([], sequence, [i for i in filled if i != sequence and header[i] != "taxonomy"])
    if wide:
        sample = sample or like(_SAMPLE) or filled[:1]
        return Roles(sample, None, [i for i in filled if i not in sample])
    evseq = "indexplate", "well", "variantcombo", "alignmentfrequency", "wellseqdepth"
    if set(evseq) <= set(header) and not choice.count:
        plate, well, combo, share, depth = map(header.index, evseq)
        return Roles(
            sample or [plate, well], combo if sequence is None else sequence, [share, depth]
        )

    if sequence is None:
        sequence = at_most_one(like(_SEQUENCE), "sequence")
    if sequence is None:
        fail("no column looks like the sequence; name it with --sequence COL, or use --wide")
    taken.append(sequence)
    if not (sample := sample or like(_SAMPLE)):
        fail("no column looks like the sample; name it with --sample COL[,COL], or --sample file")
    taken += sample
    if choice.count is None:
        if (count := at_most_one(like(_COUNT), "count")) is not None:
            return Roles(sample, sequence, [count])
        for i in filled:
            if i not in taken and _may_count(header[i], first[str(i)]):
                problem = f"{sheet.header[i]!r} may hold counts; say --count COL"
                fail(f"{problem}, or --count none if each row is one read")
    return Roles(sample, sequence, counts)


def _may_count(name: str, column: pl.Series) -> bool:
    """Mostly numbers, unless they are only probabilities under a name that is no count's."""
    if column.dtype.is_nested():
        return False
    text = column.head(10_000).drop_nulls().cast(pl.String).str.strip_chars()
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    if 2 * len(numbers) <= len(text):
        return False
    probabilities = numbers.is_between(0, 1).all() and (numbers % 1 > 0).any()
    return not probabilities or bool(_LIKE_A_COUNT.search(name))
