"""One clean dataset per template."""
