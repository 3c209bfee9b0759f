"""What each bucket has yielded, the user's rules, and the verdicts that follow. No Scrapy here."""
