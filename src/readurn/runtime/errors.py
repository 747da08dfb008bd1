"""The errors and the one warning that readurn raises on purpose."""


class ReadurnError(Exception):
    """The base of every error whose message is meant for the user."""


class InputError(ReadurnError, ValueError):
    """A file or an argument cannot be used. The message says where, why and what to do."""


class OutputError(ReadurnError):
    """A result cannot be written. Whatever was there before is untouched."""


class ConvergenceWarning(RuntimeWarning):
    """An estimator stopped before it reached the gap or the tolerance asked for."""
