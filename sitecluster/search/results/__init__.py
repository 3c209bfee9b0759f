"""Reading a page of results."""
