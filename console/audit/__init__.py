"""The audit log, and a task's own part of it."""
