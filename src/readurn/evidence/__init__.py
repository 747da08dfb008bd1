"""From alignment records to read classes: pairing, filters, and the library's model."""
