"""Drives a crawl from a recording or a generated site, with no network."""
