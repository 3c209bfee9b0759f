"""Checking what a crawl saw and what it skipped, and the account that it gives."""
