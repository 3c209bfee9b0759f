"""What the commands and Python programs call: crawling, extracting, and reading a crawl's folder."""
