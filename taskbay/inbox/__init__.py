"""What waits on a person, who has taken it, and search."""
