"""URL lists, tables, feeds, sitemaps, WARC, CDX and folders become URLs and pages."""
