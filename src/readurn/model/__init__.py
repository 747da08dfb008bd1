"""Values only: what every other layer passes around."""
