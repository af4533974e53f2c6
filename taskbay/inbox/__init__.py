"""What waits on a person, and who has taken it."""
