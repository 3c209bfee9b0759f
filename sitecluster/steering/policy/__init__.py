"""What to fetch and what to park, from what fetches have yielded. It does no I/O."""
