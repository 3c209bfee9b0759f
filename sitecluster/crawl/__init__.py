"""The Scrapy adapters. The decisions are made in `steering`."""
