"""The queue: requests in lanes, and the order in which they are served."""
