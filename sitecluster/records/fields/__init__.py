"""Finding the fields of a template by comparing its pages."""
