"""One module a command: arguments, progress and exit codes, and no statistics.

Commands import their workflow when they run, so that `--help` is quick.
"""
