"""Fetching only what may have changed since the last run."""
