"""Repeated records: the rows of a list or table, and the reviews or posts inside a page."""
