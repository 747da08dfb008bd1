"""File in, folder out. The command line calls these, and so can Python."""
