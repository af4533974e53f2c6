"""Charts of requests and their outcomes."""
