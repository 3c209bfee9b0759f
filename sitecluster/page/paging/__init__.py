"""Reading a list to its end, whether an API, a page or a search gives it."""
