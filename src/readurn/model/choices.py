"""The words that options take, each list with its default first. `--help` reads it: no NumPy."""

METHODS = "ml", "map", "em", "vb", "rescue"
READ_TYPES = "auto", "short", "long"
STRANDS = "auto", "unstranded", "forward", "reverse"
