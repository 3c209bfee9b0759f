"""Typing values as a page words them. A column is typed as a whole, since one cell may be ambiguous."""
