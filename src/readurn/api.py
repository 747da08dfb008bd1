"""The public names, which `readurn` passes on."""

from readurn.infer.estimation import estimate
from readurn.infer.likelihood import (
    em_step,
    expected_counts,
    likelihood_gap,
    log_likelihood,
    responsibilities,
)
from readurn.infer.many import Estimates, estimate_many
from readurn.infer.profile import presence
from readurn.infer.sampling.intervals import uncertainty
from readurn.infer.sampling.replicates import bootstrap, gibbs
from readurn.io.prior_file import load_prior, save_prior
from readurn.model.calls import Calls, LearntPrior
from readurn.model.classes import ReadClasses
from readurn.model.estimate import Estimate, Step
from readurn.model.locus import Locus
from readurn.model.options import QuantOptions, ReadOptions
from readurn.model.units import nu_to_tau, nu_to_tpm, tau_to_nu, tau_to_tpm, tpm_to_nu, tpm_to_tau
from readurn.pick.posterior import dirichlet_posterior, keep_largest
from readurn.pick.verdicts import Rule
from readurn.runtime.errors import ConvergenceWarning, InputError, OutputError, ReadurnError
from readurn.simulate.clones import simulate_clones
from readurn.simulate.reads import simulate_counts, simulate_reads, simulate_tally, stream_reads
from readurn.simulate.transcriptome import random_tau, random_transcriptome
from readurn.workflows.cells import quantify_cells
from readurn.workflows.loading import load_classes
from readurn.workflows.picking import pick_files, pick_top
from readurn.workflows.quantify import quantify
from readurn.workflows.reporting import write_report
from readurn.workflows.scoring import score
from readurn.workflows.studies import batch

__all__ = [
    "Calls",
    "ConvergenceWarning",
    "Estimate",
    "Estimates",
    "InputError",
    "LearntPrior",
    "Locus",
    "OutputError",
    "QuantOptions",
    "ReadClasses",
    "ReadOptions",
    "ReadurnError",
    "Rule",
    "Step",
    "batch",
    "bootstrap",
    "dirichlet_posterior",
    "em_step",
    "estimate",
    "estimate_many",
    "expected_counts",
    "gibbs",
    "keep_largest",
    "likelihood_gap",
    "load_classes",
    "load_prior",
    "log_likelihood",
    "nu_to_tau",
    "nu_to_tpm",
    "pick_files",
    "pick_top",
    "presence",
    "quantify",
    "quantify_cells",
    "random_tau",
    "random_transcriptome",
    "responsibilities",
    "save_prior",
    "score",
    "simulate_clones",
    "simulate_counts",
    "simulate_reads",
    "simulate_tally",
    "stream_reads",
    "tau_to_nu",
    "tau_to_tpm",
    "tpm_to_nu",
    "tpm_to_tau",
    "uncertainty",
    "write_report",
]
