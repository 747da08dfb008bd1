"""Calls for many samples, from arrays, frames or files."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from readurn.io.prior_file import save_prior
from readurn.io.source import PathLike
from readurn.model.calls import Calls
from readurn.model.count_table import CountTable
from readurn.pick.verdicts import Rule, call_samples
from readurn.runtime.errors import InputError, OutputError
from readurn.runtime.threads import Pool


class Picked(NamedTuple):
    calls: Calls
    readings: list[str]  # Which columns were taken for what.


def pick_top(
    counts: Any, *, offsets: ArrayLike | None = None, threads: int | None = None, **options: Any
) -> Calls:
    """Call each sample's top sequence, or say why not.

    Parameters
    ----------
    counts
        A list of count vectors; a dense or sparse matrix with a row a sample; a pandas or polars
        frame; or one flat vector, with `offsets` from 0 to its length that cut it into samples.
    options
        Those of `Rule`. For a frame, also `sample`, `sequence`, `count`, `wide` and `case`,
        as on the command line.
    """
    rule, columns = _split(options)
    if hasattr(counts, "iloc") or hasattr(counts, "lazy"):
        with Pool(threads) as pool:
            gatherer = _gatherer(columns, pool)
            gatherer.add_frame(counts)
            table = gatherer.table()
    elif columns:
        raise InputError(f"{', '.join(columns)} is no option for arrays; see Rule for the options")
    elif offsets is None:
        table = CountTable.from_rows(counts)
    else:
        table = CountTable.from_ragged(counts, offsets)
    return call_samples(table, rule, threads)


def pick_files(
    paths: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    map_output: PathLike | None = None,
    prior_output: PathLike | None = None,
    threads: int | None = None,
    **options: Any,
) -> Picked:
    """What `readurn pick` does. The options are those of `pick_top`."""
    from readurn.io.destination import new_files
    from readurn.io.frames import write_frame

    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    rule, columns = _split(options)
    if prior_output and not rule.learns:
        raise InputError("only a learnt prior can be saved; add --prior fit")
    if len({Path(path).resolve() for path in paths}) < max(len(paths), 1):
        raise InputError("give each table once, and at least one")
    outputs = [path for path in (output, map_output, prior_output) if path]
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise OutputError("two outputs have the same name; give each its own")

    with new_files(outputs, paths) as staged, Pool(threads) as pool:
        gatherer = _gatherer(columns, pool)
        for path in paths:
            gatherer.add_file(path)
        calls = call_samples(gatherer.table(), rule, threads)
        frame = calls.to_polars()
        if output:
            write_frame(staged[output], frame)
        if map_output:
            write_frame(
                staged[map_output], frame.filter(calls.keep)[:, : frame.columns.index("top") + 1]
            )
        if prior_output and calls.prior:
            save_prior(staged[prior_output], calls.prior)
    return Picked(calls, gatherer.readings)


def _split(options: dict[str, Any]) -> tuple[Rule, dict[str, Any]]:
    own = {field.name for field in fields(Rule)}
    rule = Rule(**{name: value for name, value in options.items() if name in own})
    return rule, {name: value for name, value in options.items() if name not in own}


def _gatherer(columns: dict[str, Any], pool: Pool) -> Any:
    # These import polars, which arrays do without.
    from readurn.io.count_columns import ColumnChoice
    from readurn.io.count_tables import Gatherer

    return Gatherer(ColumnChoice(**columns), pool)
