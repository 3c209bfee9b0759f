"""Grouping URLs by route, without seeing a page."""
