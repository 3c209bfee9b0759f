"""An ordinary Scrapy project, written from what a crawl learned."""
