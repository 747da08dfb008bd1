"""The errors and the one warning that readurn raises on purpose."""

import importlib
from typing import Any


class ReadurnError(Exception):
    """The base of every error whose message is meant for the user."""


class InputError(ReadurnError, ValueError):
    """A file or an argument cannot be used. The message says where, why and what to do."""


class OutputError(ReadurnError):
    """A result cannot be written. Whatever was there before is untouched."""


class ConvergenceWarning(RuntimeWarning):
    """An estimator stopped before it reached the gap or the tolerance asked for."""


def need(module: str, extra: str) -> Any:
    """Import a module that only one of readurn's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        message = f"this needs {package} ({error}); install readurn with its [{extra}] extra"
        raise ReadurnError(message) from None
