"""A person's notifications, preferences and channels."""
