"""From any of readurn's outputs to its page."""

from pathlib import Path

from readurn.io.batch_folder import SUMMARY
from readurn.io.destination import new_file, write_text
from readurn.io.quant_folder import TRACE
from readurn.io.source import FileError, PathLike, blaming, open_bytes


def write_report(path: PathLike, output: PathLike) -> None:
    """What `readurn report` does."""
    import polars as pl

    from readurn.io.frames import polars_errors, read_sheet
    from readurn.report.calls_page import calls_page
    from readurn.report.folder_pages import batch_page, sample_page

    source = Path(path)
    with new_file(output, [path]) as staged:
        with blaming(path), polars_errors(path):
            if not source.is_dir():
                with open_bytes(path) as stream:
                    sheet = read_sheet(path, stream)
                    names = {str(place): name for place, name in enumerate(sheet.header)}
                    page = calls_page(
                        source, pl.concat(sheet.pieces).select(list(names)).rename(names)
                    )
            elif (source / SUMMARY).exists():
                page = batch_page(source)
            elif (source / TRACE).exists():
                page = sample_page(source)
            else:
                raise FileError(path, "it is not the output of quant or batch; give one that is")
        write_text(staged, page.html())
