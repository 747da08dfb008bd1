"""`readurn test`."""

from typing import Any

import click

from readurn.cli import options


@click.command("test")
@click.argument("path", metavar="INPUT")
@click.argument("names", metavar="TRANSCRIPT...", nargs=-1, required=True)
@click.option("--level", type=float, default=0.95, show_default=True, help="Of the intervals.")
@options.threads
@options.reading
def presence(path: str, names: tuple[str, ...], level: float, **settings: Any) -> None:
    """Test whether transcripts are on at all, with profile intervals for their reads."""
    from readurn.infer import profile
    from readurn.io.table import format_columns
    from readurn.workflows.loading import load_classes

    classes = load_classes(path, **settings)
    table = profile.presence(classes, names, level=level, threads=settings["threads"])
    click.echo(format_columns(table), nl=False)
