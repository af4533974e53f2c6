"""Full-text search. We make the terms ourselves, so that both databases find the same things."""
