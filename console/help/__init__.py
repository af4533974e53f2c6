"""The manual in docs/, as the console's Help."""
