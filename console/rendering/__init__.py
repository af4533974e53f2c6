"""A part in, a fragment out."""
