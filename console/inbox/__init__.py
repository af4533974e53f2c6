"""What waits on a person, and the counts on every page."""
