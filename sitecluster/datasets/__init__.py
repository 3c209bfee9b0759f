"""Datasets per template: kept pages, samples, suggested fields and writers."""
