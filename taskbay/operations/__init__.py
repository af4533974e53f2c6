"""Running Taskbay: logs, metrics, single sign-on and key rotation."""
