"""What is saved and asked: templates, their profiles and ids, and the model file."""
