"""The pages for a sample, a batch and a table of calls."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from readurn.io import quant_folder
from readurn.io.batch_folder import SUMMARY
from readurn.io.matrices import read_abundance_frame, read_own_table
from readurn.io.source import FileError, read_json, read_text
from readurn.model.calls import MIN_SHARE, USUAL_THRESHOLD
from readurn.model.estimate import Step
from readurn.model.locus import Locus
from readurn.report import call_plots, sample_plots
from readurn.report.page import Page

_ROWS = 15
_PLATES = 12
_TEXT = (
    "name",
    "group",
    "kind",
    "members",
    "fate",
    "segments",
    "sample",
    "status",
    "converged",
    "input",
    "error",
)


def _table(path: Path) -> Any:
    return (
        read_own_table(path).with_columns(pl.exclude(_TEXT).cast(pl.Float64))
        if path.exists()
        else None
    )


def sample_page(folder: Path) -> Page:
    meta, page = read_json(folder / quant_folder.META_INFO), Page(f"Sample {folder.resolve().name}")
    page.text(
        f"{meta['num_mapped']:,} of {meta['num_processed']:,} reads are assigned to "
        f"{meta['num_valid_targets']:,} transcripts by {meta['opt_type']}. The log-likelihood is "
        f"{meta['log_likelihood']:,.3f}, at most {meta['gap']:.2g} nats below the maximum."
    )
    if (isoforms := _table(folder / quant_folder.LOCUS)) is not None:
        segments = [list(map(int, own.split(","))) for own in isoforms["segments"]]
        locus = Locus(segments, names=isoforms["name"])
        page.section("The locus", "Rescue splits each segment's reads evenly, once.")
        page.figure("Structure", partial(sample_plots.plot_locus, locus))
        answers = isoforms.drop("name", "segments").to_dict()
        page.figure("Abundance", partial(sample_plots.plot_tau, locus.names, answers))

    page.section("Where the reads went")
    fates = dict(_table(folder / quant_folder.READS).rows()[:-1])
    page.figure(
        "Reads by fate", partial(sample_plots.plot_reads, fates), height=1 + 0.4 * len(fates)
    )
    if (path := folder / quant_folder.FRAGMENTS).exists():
        shares, caption = (
            np.array(read_text(path).split(), float),
            f"Fragment lengths ({meta['frag_length_source']})",
        )
        page.figure(caption, partial(sample_plots.plot_fragment_lengths, shares))

    page.section("The way to the answer")
    trace = [Step(*row) for row in _table(folder / quant_folder.TRACE).rows()]
    page.figure("Likelihood by step", partial(sample_plots.plot_likelihood, trace))
    page.figure("Gap by step", partial(sample_plots.plot_gap, trace))

    table = _table(folder / quant_folder.TABLES["transcripts"])
    hint = (
        "Intervals are 95%."
        if table is not None
        else "For intervals and groups, run quant with --intervals."
    )
    if table is None:
        table = read_abundance_frame(folder).rename({"Name": "name", "NumReads": "reads"})
    page.section("Top transcripts", hint)
    _largest(page, "Transcripts with the most reads", table)
    if (groups := _table(folder / quant_folder.TABLES["groups"])) is not None:
        page.section(
            "Groups that the reads cannot separate",
            f"There are {len(groups):,}." + " Trust their totals only." * bool(len(groups)),
        )
        if len(groups):
            spaced = pl.col("members").str.replace_all(",", ", ")
            _largest(
                page,
                "Groups with the most reads",
                groups.drop("unique_reads", "ambiguous_reads").with_columns(spaced),
            )
    return page


def _largest(page: Page, caption: str, table: pl.DataFrame) -> None:
    top = table.sort("reads", descending=True, maintain_order=True).head(_ROWS)
    page.figure(caption, partial(sample_plots.plot_top, top), 9, 1.2 + 0.2 * len(top))
    page.table(top.columns, top.rows())


def batch_page(folder: Path) -> Page:
    samples, page = _table(folder / SUMMARY), Page(f"Batch {folder.resolve().name}")
    done, failed = samples.filter(status="done"), samples.filter(status="failed")
    page.text(f"{len(done):,} samples are quantified, and {len(failed):,} failed.")
    if len(failed):
        page.section("Failed samples")
        page.table(["sample", "error"], failed.select("sample", "error").rows())
    if len(done):
        page.section("Samples")
        shallow = dict(
            done.sort("num_mapped", maintain_order=True).select("sample", "num_mapped").rows()[:30]
        )
        caption = "Assigned reads" + " of the 30 shallowest" * (len(done) > 30)
        page.figure(
            caption, partial(sample_plots.plot_reads, shallow), height=1.2 + 0.2 * len(shallow)
        )
        if len(done) > 1:
            schema = {"Name": pl.String} | dict.fromkeys(done["sample"], pl.Float32)
            counts = pl.read_csv(
                folder / "counts.tsv", separator="\t", null_values="NA", schema=schema, glob=False
            )
            page.figure(
                "Likeness of log counts", partial(sample_plots.plot_likeness, counts), height=4.4
            )
        done = done.drop("status", "error", "input")
        page.table(done.columns, done.rows())
    return page


def calls_page(path: Path, text: pl.DataFrame) -> Page:
    """`text` is the table of calls, whatever its columns' types."""
    numbers = "top_reads", "runner_up_reads", "reads", "distinct", "top_share", "p_error"
    if not {"top", "status", *numbers} <= set(text.columns):
        raise FileError(path, "it is no table of calls; give the output of quant, batch or pick")
    keys = text.columns[: text.columns.index("top")]
    calls = text.with_columns(
        pl.col(numbers).cast(pl.Float64), pl.col(*keys, "top", "runner_up").cast(pl.String)
    )
    kept, deep = calls["status"] == "keep", calls["reads"] >= USUAL_THRESHOLD
    page = Page(f"Calls in {path.name}")
    page.text(
        f"{kept.sum():,} of {len(calls):,} samples are kept. A 10-read threshold would lose "
        f"{(kept & ~deep).sum():,} of them, and keep {(deep & ~kept).sum():,} others."
    )
    page.section("Verdicts", "The dashed line is the default rule's boundary for two sequences.")
    page.figure("Statuses", partial(call_plots.plot_statuses, calls), 4)
    page.figure("Depth against purity", partial(call_plots.plot_depth_and_purity, calls), 6.4)
    _plates(page, calls, keys)

    page.section("Borderline samples", "Those nearest the boundary, with their 95% intervals.")
    distance = pl.min_horizontal(
        (pl.col("p_error").log10() + 2.3).abs(), 20 * (pl.col("top_share") - MIN_SHARE).abs()
    )
    near = calls.filter(pl.col("reads") > 0).sort(distance, maintain_order=True).head(10_000)
    for row in (
        near.unique(["top_reads", "runner_up_reads"], keep="first", maintain_order=True)
        .head(6)
        .iter_rows(named=True)
    ):
        page.figure(
            f"{' '.join(row[key] for key in keys)[:40]}: {row['status']}", _posterior(row), 3.4, 2.5
        )
    return page


def _posterior(row: dict[str, Any]) -> Callable[[Any], object]:
    """The table has only the total of the other sequences, so they share it evenly."""
    leaders = [row["top_reads"], row["runner_up_reads"]][: int(row["distinct"])]
    rest, others = int(row["reads"] - sum(leaders)), int(row["distinct"]) - len(leaders)
    counts = [*leaders, *((rest + k) // others for k in range(others))]
    names = [row["top"] or "", row["runner_up"] or ""]
    return partial(call_plots.plot_posterior, counts, names=names)


def _plates(page: Page, calls: pl.DataFrame, keys: list[str]) -> None:
    def names_wells(key: str) -> bool:
        return calls[key].n_unique() <= 1000 and all(
            map(call_plots.well_place, calls[key].unique())
        )

    # A plate may be called P1, so the column with the most names is the wells'.
    well = max(filter(names_wells, keys), key=lambda key: calls[key].n_unique(), default=None)
    if well is None or not len(calls):
        return
    others = [key for key in keys if key != well]
    plates = calls.partition_by(others) if others else [calls]
    page.section("Plates", f"The first {_PLATES} of {len(plates):,}." * (len(plates) > _PLATES))
    for plate in plates[:_PLATES]:
        draw = partial(call_plots.plot_plate, plate[well].to_list(), plate["status"].to_list())
        page.figure(" ".join(plate[key][0] for key in others) or "The plate", draw, height=3)
