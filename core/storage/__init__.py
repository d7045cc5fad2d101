"""Files: reading a user's, naming them by their hash, and keeping temporary ones."""
