"""From URLs and pages to a model. `cluster.py` is the way in."""
