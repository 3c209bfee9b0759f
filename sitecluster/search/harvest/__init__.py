"""Getting all that a search can give."""
