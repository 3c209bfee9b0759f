"""URLs: parsing, tokens, shapes, patterns and matching."""
