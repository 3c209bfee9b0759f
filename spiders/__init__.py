"""An example Scrapy project with the add-on. It is not part of the package."""
