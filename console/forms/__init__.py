"""What the console's pages ask of a person."""
