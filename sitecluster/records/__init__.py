"""Learning, applying and mending a template's fields, and writing records."""
