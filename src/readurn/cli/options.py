"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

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

reading = together(
    click.option("--lengths", metavar="FILE", help="Transcript lengths, such as a quant.sf."),
    click.option(
        "--no-length-correction",
        "length_correction",
        flag_value=False,
        default=True,
        help="Take every effective length as 1.",
    ),
)

estimating = click.option(
    "--method",
    type=click.Choice(["ml", "em", "vb", "rescue"], case_sensitive=False),
    default="ml",
    show_default=True,
    help="ml is the certified maximum likelihood.",
)
