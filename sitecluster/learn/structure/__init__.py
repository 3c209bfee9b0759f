"""Grouping pages by their markup: the MDL split, the merge and labelling."""
