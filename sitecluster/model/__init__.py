"""Templates, their patterns, and the model file."""
