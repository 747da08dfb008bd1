"""The public names, which `readurn` passes on."""

from readurn.infer.estimation import estimate
from readurn.infer.likelihood import (
    em_step,
    expected_counts,
    likelihood_gap,
    log_likelihood,
    responsibilities,
)
from readurn.model.classes import ReadClasses
from readurn.model.estimate import Estimate, Step
from readurn.model.locus import Locus
from readurn.model.units import nu_to_tau, nu_to_tpm, tau_to_nu, tau_to_tpm, tpm_to_nu, tpm_to_tau
from readurn.runtime.errors import ConvergenceWarning, InputError, OutputError, ReadurnError
from readurn.simulate.reads import simulate_counts, simulate_reads, simulate_tally, stream_reads
from readurn.simulate.transcriptome import random_tau, random_transcriptome
from readurn.workflows.loading import ReadOptions, load_classes
from readurn.workflows.quantify import quantify
from readurn.workflows.scoring import score

__all__ = [
    "ConvergenceWarning",
    "Estimate",
    "InputError",
    "Locus",
    "OutputError",
    "ReadClasses",
    "ReadOptions",
    "ReadurnError",
    "Step",
    "em_step",
    "estimate",
    "expected_counts",
    "likelihood_gap",
    "load_classes",
    "log_likelihood",
    "nu_to_tau",
    "nu_to_tpm",
    "quantify",
    "random_tau",
    "random_transcriptome",
    "responsibilities",
    "score",
    "simulate_counts",
    "simulate_reads",
    "simulate_tally",
    "stream_reads",
    "tau_to_nu",
    "tau_to_tpm",
    "tpm_to_nu",
    "tpm_to_tau",
]
