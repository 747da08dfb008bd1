"""Replicates of an estimate: bootstraps, and draws from the posterior."""
