"""From URLs and pages to a model: sampling, clustering, fitting patterns and assigning."""
