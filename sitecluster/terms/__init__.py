"""URLs and HTML become terms, and terms become a sparse matrix."""
