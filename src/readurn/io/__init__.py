"""One module a format: bytes to model values and back. Nothing here knows an estimator."""
