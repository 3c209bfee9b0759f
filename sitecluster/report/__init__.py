"""The terminal table, the HTML report and the difference between two models."""
