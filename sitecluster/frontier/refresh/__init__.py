"""The next day's crawl: what is remembered of the last, what was looked at today, and what to fetch next."""
