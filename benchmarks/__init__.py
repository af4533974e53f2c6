"""Taskbay against baselines measured in the same run. docs/performance.md has the method."""
