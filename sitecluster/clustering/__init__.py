"""Grouping pages and URLs: the MDL search, the merge, URL routes and hub patterns."""
