"""A sample sheet: a column of inputs and, if wanted, a column of names."""

import re
from pathlib import Path

from readurn.io.frames import ROW, polars_errors, read_sheet
from readurn.io.source import FileError, PathLike, open_bytes
from readurn.io.table import find_column

_INPUT = "input", "path", "file", "bam", "folder", "filename", "filepath", "files"
_NAME = "sample", "samplename", "sampleid", "name", "names", "id"
_COMMENT = re.compile(r"#(?!\d)")  # A sample may well be called #1.


def read_sample_sheet(path: PathLike) -> list[tuple[str | None, Path]]:
    """Each sample's name, if it has one, and its input, which is relative to the sheet."""
    samples = []
    with open_bytes(path) as stream, polars_errors(path):
        sheet = read_sheet(path, stream)
        name, source = find_column(sheet.header, _NAME), find_column(sheet.header, _INPUT)
        if source is None:
            found = ", ".join(sheet.header)
            raise FileError(
                path, f"no column is called input or path (it has {found}); add a header"
            )
        for piece in sheet.pieces:
            for number, *row in piece.select(ROW, *map(str, range(len(sheet.header)))).rows():
                cells = ["" if cell is None else str(cell).strip() for cell in row]
                if not any(cells) or cells == sheet.header or _COMMENT.match(cells[0]):
                    continue
                for column in name, source:
                    if column is not None and not cells[column]:
                        raise FileError(
                            path, f"row {number} has no {sheet.header[column]}; fill it in"
                        )
                given = Path(path).parent / Path(cells[source]).expanduser()
                samples.append((None if name is None else cells[name], given))
    return samples
