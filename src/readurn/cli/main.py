"""The program, and the one place where errors become messages and exit codes."""

import gc
import os
import signal
import sys
import warnings

import click

from readurn.cli import batch, capped, pick, presence, quant, report, score, simulate, terminal
from readurn.cli.capped import INTERRUPTED, TERMINATED
from readurn.runtime.errors import ReadurnError
from readurn.version import VERSION

_EXPECTED = click.ClickException, click.exceptions.Exit, SystemExit, BrokenPipeError


class _Program(click.Group):
    def invoke(self, context: click.Context) -> None:
        try:
            with warnings.catch_warnings(), terminal.compile_notice():
                warnings.showwarning = lambda text, *_, **__: terminal.note(f"Warning: {text}")
                super().invoke(context)
        except ReadurnError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("out of memory; give the job more") from None
        except KeyboardInterrupt:
            terminal.note("Interrupted.")
            context.exit(INTERRUPTED)
        except BaseException as error:
            # Under a cap, libraries that cannot load or start a thread fail in many ways.
            if (cap := capped.memory_cap()) and not isinstance(error, _EXPECTED):
                raise capped.over_cap(cap, f"{type(error).__name__}: {error}") from None
            raise


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="readurn")
def main() -> None:
    """Turn sequencing read counts into answers one can trust."""


for command in (
    batch.batch,
    batch.cells,
    report.report,
    pick.pick,
    presence.presence,
    quant.quant,
    score.score,
    simulate.simulate,
):
    main.add_command(command)


def run() -> None:
    """The entry point. It owns the process, so it may tune what a library must leave alone."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # readurn uses no BLAS: start no threads.
    if cap := capped.memory_cap():
        capped.work_in_child(cap)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # So that it clears up.
    gc.set_threshold(200_000)  # Loading Numba makes many objects and little garbage.
    try:
        main(prog_name="readurn")
    except SystemExit as stop:
        if stop.code in (INTERRUPTED, TERMINATED):
            os._exit(stop.code)  # Without waiting for threads that are still at work.
        raise
    finally:
        gc.freeze()  # Spares the last collection, a tenth of a second.
