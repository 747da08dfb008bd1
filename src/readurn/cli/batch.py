"""`readurn batch` and `readurn cells`."""

from contextlib import nullcontext
from typing import Any

import click

from readurn.cli import options, terminal

_anndata = click.option("--anndata", is_flag=True, help="Also write study.h5ad.")


@click.command()
@click.argument("paths", metavar="[INPUT]...", nargs=-1)
@options.output("DIR", "A new or empty folder, or an earlier batch to finish or bring up to date.")
@click.option("--sheet", metavar="FILE", help="A table with the columns sample and input.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@_anndata
@options.quantifying
def batch(paths: tuple[str, ...], output: str, scheduler: str | None, **settings: Any) -> None:
    """Quantify many samples, and gather the study's matrices.

    Each INPUT is as for quant. The exit status is 1 if any sample failed.
    """
    from readurn.workflows import studies

    cluster = studies.dask_executor(scheduler) if scheduler else nullcontext()
    with cluster as executor, terminal.status_line() as show:
        done = studies.batch(paths, output, executor=executor, progress=show, **settings)
    total, reused, failed = len(done.samples), len(done.reused), len(done.failed)
    click.echo(
        f"{total:,} samples: {total - reused - failed:,} quantified, {reused:,} up to date, "
        f"{failed:,} failed. See {output}/samples.tsv"
    )
    if not done.same_transcripts:
        click.echo("The samples' transcripts differ: they are joined by name, with NA where absent")
    for name, error in done.failed.items():
        terminal.note(f"Error: sample {name}: {error}")
    if failed:
        raise SystemExit(1)


@click.command()
@click.argument("path", metavar="INPUT")
@options.output("DIR", "A new or empty folder, or readurn's own earlier output.")
@options.method
@options.genes
@_anndata
@options.threads
@options.lengths
def cells(path: str, output: str, **settings: Any) -> None:
    """Quantify every row of a kallisto matrix, into sparse matrices."""
    from readurn.workflows.cells import quantify_cells

    result = quantify_cells(path, output, **settings)
    click.echo(
        f"{result.reads.sum():,.0f} reads in {len(result.gap):,} cells, "
        f"each at most {result.gap.max():.2g} nats below its maximum\nWrote {output}/counts.mtx"
    )
