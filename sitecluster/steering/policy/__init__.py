"""What to fetch and what to skip, from what fetches have yielded. It does no I/O."""
