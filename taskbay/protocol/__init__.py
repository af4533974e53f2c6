"""A2A on the wire: typed values, dialects, the HTTP client and extension formats."""
