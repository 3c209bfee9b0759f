"""Columns by name: what a user asks for, the columns that there are, and choosing among them."""
