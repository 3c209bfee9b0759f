"""A crawl's state: one interface, on SQLite or Redis."""
