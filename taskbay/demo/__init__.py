"""Sample agents and sample work, for `taskbay demo`."""
