"""Running Taskbay: proxies, logs, metrics, backups, retention and key rotation."""
