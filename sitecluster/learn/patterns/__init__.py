"""Fitting few, general patterns to labelled URLs."""
