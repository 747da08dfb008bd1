"""Text tables as people save them: any common separator, titles above, empty rows between."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from readurn.io.destination import write_text
from readurn.io.source import FileError, PathLike, read_text
from readurn.model.checks import Vector
from readurn.model.tabular import Columns

_SEPARATORS = "\t,; |"
_SAMPLE_CHARACTERS = 1 << 14
GROUPED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
THOUSANDS_GAP = "[ \xa0\u202f']"
SPACED_THOUSANDS = re.compile(rf"[1-9]\d{{0,2}}({THOUSANDS_GAP}\d{{3}})+([.,]\d*)?")


class Layout(NamedTuple):
    separator: str
    first_line: int  # The lines above the table.
    width: int


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_column(header: Sequence[str], names: Sequence[str]) -> int | None:
    """The column that the header calls by one of these plain names, tried in order."""
    own = list(map(plain, header))
    return next((own.index(name) for name in names if name in own), None)


def are_row_numbers(cells: Sequence[str]) -> bool:
    """As R and pandas put before each row. A filter or a sort leaves gaps in them."""
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def split_rows(text: str, separator: str) -> Any:
    """A CSV reader over the text."""
    if separator == " ":
        text = "\n".join(map(str.strip, text.splitlines()))
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def find_layout(head: str) -> Layout:
    """The separator that gives most rows one width, and the first row of that table."""
    best, layout = 0.0, Layout("\t", len(head) - len(head.lstrip("\n")), 1)
    for separator in _SEPARATORS:
        reader, rows, lines = split_rows(head, separator), [], 0
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    rows.append((lines, cells))
                lines = reader.line_num
        except csv.Error:
            continue
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if not widths:
            continue
        width = max(widths, key=lambda width: (widths[width], width))
        # A wrong separator leaves quotes within cells. Bars and spaces are common within names.
        score = sum(0.2 if '"' in "".join(cells) else 1 for _, cells in rows if len(cells) == width)
        score *= 0.4 if separator in "| " else 1
        if score > best:
            best, layout = score, Layout(separator, table_start(rows, width), width)
    return layout


def table_start(rows: Sequence[tuple[int, Sequence[str]]], width: int) -> int:
    """The place of the first row that is as wide as the table, and no title or comment."""
    for index, (place, cells) in enumerate(rows):
        filled = sum(1 for cell in cells if cell.strip())
        below = rows[index + 1][1] if index + 1 < len(rows) else cells
        is_comment = cells[0].startswith("#") and (below[0].startswith("#") or filled < width)
        # R leaves the corner cell out of a header, or leaves it empty.
        is_corner = filled == width - 1 and (filled > 1 or not cells[0].strip())
        if not is_comment and (is_corner or (len(cells) >= width and filled > 1)):
            return place
    return rows[0][0]


@dataclass
class Table:
    """The filled rows of a file, its header among them if it has one.

    The cells are one flat list, a row after another: a list a row would keep Python's garbage
    collector busier than the parser. None stands where a row ended early.
    """

    path: PathLike
    cells: list[Any]
    width: int
    lines: list[int]

    @classmethod
    def read(cls, path: PathLike, text: str | None = None) -> "Table":
        text = read_text(path) if text is None else text
        separator, first_line, width = find_layout(text[:_SAMPLE_CHARACTERS])
        reader, table, header = split_rows(text, separator), cls(path, [], width, []), None
        try:
            for row in reader:
                if reader.line_num <= first_line or row == header or not "".join(row).strip():
                    continue
                if header is None:
                    header = row
                    row = [""] * (len(row) == width - 1) + row  # R leaves out the corner.
                if len(row) != width:
                    if "".join(row[width:]).strip():
                        message = f"the row has more than the {width} cells of the others; mend it"
                        raise FileError(path, message, reader.line_num)
                    row = (row + [None] * width)[:width]
                table.cells += row
                table.lines.append(reader.line_num)
        except csv.Error as error:
            raise FileError(path, f"it is not a table ({error})", reader.line_num) from None
        if not table.lines:
            raise FileError(path, "it is empty; give a table")
        return table

    @property
    def header(self) -> list[str]:
        return [(cell or "").strip() for cell in self.cells[: self.width]]

    def find(self, *names: str) -> int | None:
        return find_column(self.header, names)

    def body(self) -> "Table":
        """Without the first row."""
        return Table(self.path, self.cells[self.width :], self.width, self.lines[1:])

    def text(self, column: int) -> list[str]:
        cells = self.cells[column :: self.width]
        try:
            return list(map(str.strip, cells))
        except TypeError:
            message = f"column {column + 1} is missing; is the file cut short?"
            raise FileError(self.path, message, self.lines[cells.index(None)]) from None

    def numbers(self, column: int, what: str, whole: bool = False) -> Vector:
        """Finite numbers from 0 up. A comma may be a decimal point, or group thousands."""
        cells = self.text(column)
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            tidy = self._without_commas(list(map(_without_gaps, cells)), whole)
            values = np.array(list(map(number_or_nan, tidy)))
        if (bad := np.flatnonzero(~((values >= 0) & (values < np.inf)))).size:
            message = f"{what} is {cells[bad[0]]!r}; it must be a number, 0 or more"
            raise FileError(self.path, message, self.lines[bad[0]])
        return values

    def _without_commas(self, cells: list[str], whole: bool) -> list[str]:
        marked = [cell for cell in cells if "," in cell]
        if not all(map(GROUPED_THOUSANDS.fullmatch, marked)):
            return [cell.replace(",", ".") for cell in cells]
        if marked and not whole and not any("." in cell for cell in cells):
            message = f"the comma in {marked[0]!r} may be a decimal point or not; write a point"
            raise FileError(self.path, message, self.lines[cells.index(marked[0])])
        return [cell.replace(",", "") for cell in cells]

    def by_name(self, column: int) -> dict[str, int]:
        """The row of each name in the column, which must not repeat."""
        names = self.text(column)
        rows = dict(zip(names, range(len(names))))
        if len(rows) < len(names):
            repeat = next(rows[name] for row, name in enumerate(names) if rows[name] != row)
            message = f"{names[repeat]!r} is listed again; keep one row for it"
            raise FileError(self.path, message, self.lines[repeat])
        return rows


def _without_gaps(cell: str) -> str:
    return re.sub(THOUSANDS_GAP, "", cell) if SPACED_THOUSANDS.fullmatch(cell) else cell


def number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def write_table(path: Path, columns: dict[str, tuple[str, Any]]) -> None:
    """A tab-separated table from each column's name, %-format and values."""
    write_text(path, _format(columns))


def _format(columns: dict[str, tuple[str, Any]]) -> str:
    line = "\t".join(form for form, _ in columns.values()) + "\n"
    values = (v.tolist() if isinstance(v, np.ndarray) else v for _, v in columns.values())
    return "\t".join(columns) + "\n" + "".join(map(line.__mod__, zip(*values)))


def write_columns(path: Path, table: Columns) -> None:
    write_text(path, format_columns(table))


def format_columns(table: Columns) -> str:
    """Tab-separated, with arrays of real numbers to seven digits, and nothing for None."""

    def formatted(values: Any) -> tuple[str, Any]:
        if isinstance(values, np.ndarray):
            return "%.7g" if values.dtype.kind == "f" else "%s", values
        return "%s", ["" if value is None else value for value in values]

    return _format({name: formatted(values) for name, values in vars(table).items()})
