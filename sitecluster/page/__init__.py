"""A page, parsed once: its text, frame, links, data, lists, pager and count."""
