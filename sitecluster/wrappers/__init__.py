"""Finding, naming and applying the fields of a template's pages."""
