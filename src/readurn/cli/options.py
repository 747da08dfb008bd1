"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from readurn.model.choices import METHODS, READ_TYPES, STRANDS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def output(metavar: str, what: str) -> Decorator:
    return click.option("-o", "--output", required=True, metavar=metavar, help=what)


threads = click.option(
    "-p",
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    help="Threads to use; the answer is the same.  [default: every CPU allowed]",
)

seed = click.option("--seed", type=click.IntRange(0), default=0, metavar="N", show_default=True)


def numbers(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(float(part) for part in text.split(","))
    except ValueError:
        raise click.BadParameter("write numbers with commas between them") from None


def _choice(flag: str, choices: tuple[str, ...], what: str) -> Decorator:
    kind = click.Choice(choices, case_sensitive=False)
    return click.option(flag, type=kind, default=choices[0], show_default=True, help=what)


lengths = together(
    click.option("--lengths", metavar="FILE", help="A FASTA, .fai, quant.sf or abundance.tsv."),
    click.option(
        "--no-length-correction",
        "length_correction",
        flag_value=False,
        default=True,
        help="Take every effective length as 1.",
    ),
    click.option(
        "--fragment-length",
        callback=numbers,
        metavar="MEAN[,SD]",
        help="In place of what the input tells; single-end reads assume 200,80.",
    ),
)

reading = together(
    lengths,
    click.option("--sample", metavar="NAME", help="Which row of a kallisto matrix."),
    _choice("--read-type", READ_TYPES, "Of alignments."),
    _choice("--strand", STRANDS, "Of read 1, in alignments."),
    click.option(
        "--memory",
        type=click.IntRange(0),
        default=256,
        show_default=True,
        metavar="MB",
        help="Alignments spill to disk past this.",
    ),
    click.option("--tmp-dir", metavar="DIR", help="Where they spill.  [default: the system's]"),
)

method = _choice("--method", METHODS, "ml is the certified maximum likelihood.")

genes = click.option(
    "--genes", metavar="FILE", help="A GTF, GFF3 or table; adds the genes' tables."
)

quantifying = together(
    method,
    genes,
    click.option("--save-classes", is_flag=True, help="Write the classes in salmon's format."),
    click.option("--save-reads", is_flag=True, help="Write each aligned read's responsibilities."),
    click.option("--bootstraps", type=int, default=0, metavar="N", help="Write N bootstraps."),
    click.option("--gibbs", type=int, default=0, metavar="N", help="Write N posterior draws."),
    click.option(
        "--intervals/--no-intervals",
        default=None,
        help="Write intervals, groups and dominant isoforms.  [default: with --gibbs]",
    ),
    seed,
    threads,
    reading,
)
