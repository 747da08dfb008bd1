"""BAM, SAM and CRAM, all into one decoder."""
