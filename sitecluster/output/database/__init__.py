"""A site as a database: a table for each kind of entity, joined by keys."""
