"""Finding a site's searches, and sending them as a browser would."""
