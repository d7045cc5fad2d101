"""What a user can ask to have written."""
