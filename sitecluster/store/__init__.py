"""A crawl's state on SQLite or Redis, and the logs in it."""
