"""A page, and what one walk of its tree gives: terms, facts and links."""
