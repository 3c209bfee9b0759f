"""Putting a crawl together: the add-on, the features that it attaches, the results, and the built-in spiders."""
