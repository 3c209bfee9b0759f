"""The frontier and the crawl's other state: one interface, on SQLite or Redis."""
