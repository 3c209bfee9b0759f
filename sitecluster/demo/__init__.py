"""A local shop with a search form and traps, for the demo and the tests."""
