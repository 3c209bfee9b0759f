"""Learning URL patterns from pages of results."""
