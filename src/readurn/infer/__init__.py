"""Likelihoods and estimators. Nothing here knows a file."""
