"""Backups: one file that holds the whole store, and suits either profile."""
