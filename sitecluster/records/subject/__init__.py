"""What one page says of its own subject, as opposed to its menus and its related products."""
