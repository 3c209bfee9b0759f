"""What is read from a crawl or a model, which it never changes: tables, reports and datasets."""
