"""All of search that needs no Scrapy: forms, words, result pages and hub patterns."""
