"""Aligning the pages or rows of a template, so that all that varies between them is in some column."""
