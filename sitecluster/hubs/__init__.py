"""Search forms, the words to try in them, and what their result pages hold. No Scrapy here."""
