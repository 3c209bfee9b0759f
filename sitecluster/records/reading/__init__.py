"""Reading a parsed page: its visible text, its tables and its embedded data."""
